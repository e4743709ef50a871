# `make runtest` and `make gputest` inside the build folder.

add_custom_target(runtest COMMAND "${PROJECT_SOURCE_DIR}/scripts/run-tests" "${PROJECT_BINARY_DIR}" USES_TERMINAL VERBATIM)
add_custom_target(gputest COMMAND "${PROJECT_SOURCE_DIR}/scripts/gpu-check" "${PROJECT_BINARY_DIR}" USES_TERMINAL VERBATIM)
foreach(needed IN ITEMS demitasse_tests)
  if(TARGET ${needed})
    add_dependencies(runtest ${needed})
    add_dependencies(gputest ${needed})
  endif()
endforeach()

if(CMAKE_GENERATOR MATCHES "Ninja")
  configure_file("${CMAKE_CURRENT_LIST_DIR}/Makefile.in" "${PROJECT_BINARY_DIR}/Makefile" @ONLY)
endif()

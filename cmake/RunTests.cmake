# `make runtest` and `make gputest` inside the build folder.

set(scripts "${PROJECT_SOURCE_DIR}/scripts")
add_custom_target(runtest COMMAND "${CMAKE_COMMAND}" -E env "DEMITASSE_BUILD_DIR=${PROJECT_BINARY_DIR}"
                                  "PYTHON=${Python_EXECUTABLE}" "${scripts}/install-packages" test
                          COMMAND "${scripts}/run-tests" "${PROJECT_BINARY_DIR}" USES_TERMINAL VERBATIM)
add_custom_target(gputest COMMAND "${scripts}/gpu-check" "${PROJECT_BINARY_DIR}" USES_TERMINAL VERBATIM)
get_property(test_targets DIRECTORY tests PROPERTY BUILDSYSTEM_TARGETS)
add_dependencies(runtest all_tools ${test_targets})
add_dependencies(gputest all_tools ${test_targets})
if(DEMITASSE_WITH_PYTHON)
  add_dependencies(runtest pycaffe)
  add_dependencies(gputest pycaffe)
endif()

if(CMAKE_GENERATOR MATCHES "Ninja")
  configure_file("${CMAKE_CURRENT_LIST_DIR}/Makefile.in" "${PROJECT_BINARY_DIR}/Makefile" @ONLY)
endif()

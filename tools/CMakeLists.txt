# The commands are a library, so that Python's `caffe` command can run them too.
file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp commands/*.cpp)
add_library(demitasse_commands STATIC ${sources})
target_include_directories(demitasse_commands PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(demitasse_commands PUBLIC demitasse gflags::gflags)
target_compile_options(demitasse_commands PRIVATE -O1)  # Nothing here is hot.
demitasse_precompile_headers(demitasse_commands)

function(demitasse_add_tool target command)
  add_executable(${target} main.cpp)
  target_compile_definitions(${target} PRIVATE "DEMITASSE_COMMAND=\"${command}\"")
  target_link_libraries(${target} PRIVATE demitasse_commands)
endfunction()

demitasse_add_tool(caffe "")
foreach(command IN ITEMS train test)
  demitasse_add_tool(caffe_${command} ${command})  # CMake reserves the target name `test`.
  set_target_properties(caffe_${command} PROPERTIES OUTPUT_NAME ${command})
endforeach()

# The commands are a library, so that Python's `caffe` command can run them too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.cpp commands/*.cpp)
add_library(demitasse_commands STATIC ${sources})
target_include_directories(demitasse_commands PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(demitasse_commands PUBLIC demitasse gflags::gflags PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(demitasse_commands PRIVATE -O1)  # Nothing here is hot.
demitasse_precompile_headers(demitasse_commands caffe.pb.h)
demitasse_unite_folders(demitasse_commands)
# Python's bindings link to these, and must not get the flags with them.
set_source_files_properties(cli/console.cpp cli/image_files.cpp cli/progress_bar.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(cli/python_command.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_DEFINITIONS
                            "FRAMEWORK_PYTHON=\"$<${DEMITASSE_WITH_PYTHON}:${Python_EXECUTABLE}>\"")

function(demitasse_add_tool target command)
  add_executable(${target} main.cpp)
  target_compile_definitions(${target} PRIVATE "DEMITASSE_COMMAND=\"${command}\"")
  target_link_libraries(${target} PRIVATE demitasse_commands)
endfunction()

demitasse_add_tool(caffe "")
foreach(command IN ITEMS train test darknet convert_imageset convert_annoset compute_image_mean extract_features
                         convert_mnist_data convert_mnist_siamese_data convert_cifar_data upgrade_net_proto_text
                         upgrade_net_proto_binary upgrade_solver_proto_text)
  demitasse_add_tool(caffe_${command} ${command})  # CMake reserves the target name `test`.
  set_target_properties(caffe_${command} PROPERTIES OUTPUT_NAME ${command})
endforeach()

# Where the scripts that come with Caffe's examples look for these.
function(demitasse_link_tool path)
  cmake_path(GET path PARENT_PATH folder)
  cmake_path(GET path STEM tool)
  file(RELATIVE_PATH target "${PROJECT_BINARY_DIR}/${folder}" "${CMAKE_CURRENT_BINARY_DIR}/${tool}")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
  file(CREATE_LINK "${target}" "${PROJECT_BINARY_DIR}/${path}" SYMBOLIC)
endfunction()

foreach(path IN ITEMS tools/caffe tools/convert_imageset tools/compute_image_mean tools/extract_features
                      examples/mnist/convert_mnist_data examples/siamese/convert_mnist_siamese_data
                      examples/cifar10/convert_cifar_data)
  demitasse_link_tool(${path}.bin)
endforeach()

# The example's plugin and some faulty ones, built as they would be outside the tree.
include("${PROJECT_SOURCE_DIR}/cmake/demitasseAddPlugin.cmake")
set(DEMITASSE_PROTO_DIR "${PROJECT_SOURCE_DIR}/proto")

set(example "${PROJECT_SOURCE_DIR}/examples/custom_layer")
demitasse_add_plugin(snake "${example}/snake_layer.cpp" "${example}/snake.proto")

include("${PROJECT_SOURCE_DIR}/compat/caffe/CaffeAddLayerPlugin.cmake")
set(CAFFE_SCHEMA_HEADER "${PROJECT_BINARY_DIR}/generated/caffe.pb.h")
set(example "${PROJECT_SOURCE_DIR}/examples/caffe_layer")
caffe_add_layer_plugin(gain "${example}/gain_layer.cpp" "${example}/gain_layer.cu" "${example}/gain.proto")

# The linters make this target.
add_custom_target(generated_headers DEPENDS snake.pb.h gain_schema/caffe.pb.h)
add_dependencies(generated_headers schema)
add_dependencies(snake generated_headers)
add_dependencies(gain generated_headers)

set(plugins snake gain)
foreach(kind IN ITEMS plain empty clashing)
  add_library(${kind}_plugin MODULE ${kind}.cpp)
  target_link_libraries(${kind}_plugin PRIVATE demitasse::demitasse)
  list(APPEND plugins ${kind}_plugin)
endforeach()

foreach(plugin IN LISTS plugins)
  target_compile_options(${plugin} PRIVATE -UFRAMEWORK_IN_TREE)
endforeach()
add_dependencies(demitasse_tests ${plugins})

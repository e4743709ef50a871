# The example's plugin and some faulty ones, built as they would be outside the tree.
include("${PROJECT_SOURCE_DIR}/cmake/demitasseAddPlugin.cmake")
set(DEMITASSE_PROTO_DIR "${PROJECT_SOURCE_DIR}/proto")

set(example "${PROJECT_SOURCE_DIR}/examples/custom_layer")
demitasse_add_plugin(snake "${example}/snake_layer.cpp" "${example}/snake.proto")
# The linters make the target `schema` to get every generated header.
add_custom_target(snake_schema DEPENDS snake.pb.h)
add_dependencies(schema snake_schema)

set(plugins snake)
foreach(kind IN ITEMS plain empty clashing)
  add_library(${kind}_plugin MODULE ${kind}.cpp)
  target_link_libraries(${kind}_plugin PRIVATE demitasse::demitasse)
  list(APPEND plugins ${kind}_plugin)
endforeach()

foreach(plugin IN LISTS plugins)
  target_compile_options(${plugin} PRIVATE -UFRAMEWORK_IN_TREE)
endforeach()
add_dependencies(demitasse_tests ${plugins})

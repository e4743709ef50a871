# The library behind kit/layer_test.hpp. It is apart, because it registers a layer of its own.

file(GLOB layer_test_sources CONFIGURE_DEPENDS src/layer_test/*.cpp)
add_library(layer_test STATIC ${layer_test_sources})
add_library(demitasse::layer_test ALIAS layer_test)
set_target_properties(layer_test PROPERTIES OUTPUT_NAME demitasse_layer_test
                                            ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_link_libraries(layer_test PUBLIC demitasse)
target_compile_options(layer_test PRIVATE -O1)

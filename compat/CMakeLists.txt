# Libraries with the interfaces of other programs.

add_subdirectory(caffe)

add_library(darknet SHARED darknet/boxes.cpp darknet/images.cpp darknet/network.cpp darknet/one_net.cpp)
target_include_directories(darknet PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(darknet PRIVATE demitasse)
# Users copy this library to their scripts, so it also has the absolute path of the one that it needs.
set_target_properties(darknet PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
                                         BUILD_RPATH "$ORIGIN" BUILD_RPATH_USE_ORIGIN OFF
                                         INSTALL_RPATH "$ORIGIN;${CMAKE_INSTALL_FULL_LIBDIR}" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS darknet)
install(FILES darknet/darknet.h TYPE INCLUDE)

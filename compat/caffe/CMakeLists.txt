# libcaffe, whose headers are in include/caffe, with its CMake package and its file for pkg-config.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(caffe_interface SHARED ${sources})
add_library(demitasse::caffe ALIAS caffe_interface)
target_include_directories(caffe_interface PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(caffe_interface PUBLIC demitasse PRIVATE "$<BUILD_INTERFACE:demitasse_dependencies>" gflags::gflags)
set_target_properties(caffe_interface PROPERTIES OUTPUT_NAME demitasse_caffe LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
demitasse_unite_folders(caffe_interface)
if(DEMITASSE_WITH_CUDA)
  set_source_files_properties(arithmetic.cpp PROPERTIES LANGUAGE CUDA)
endif()
add_dependencies(all_tools caffe_interface)

# -lcaffe finds a linker script. The schema's classes are in the engine, and Caffe's programs count on it for the rest.
set(optional "$<TARGET_FILE:OpenBLAS::OpenBLAS> -lgflags -lglog -lprotobuf")
file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/lib/libcaffe.so"
     CONTENT "INPUT(-ldemitasse_caffe -ldemitasse AS_NEEDED(${optional}))\n")

set(CAFFE_DEFINITIONS USE_LEVELDB USE_LMDB USE_OPENCV)
if(NOT DEMITASSE_WITH_CUDA)
  list(APPEND CAFFE_DEFINITIONS CPU_ONLY)
endif()
list(TRANSFORM CAFFE_DEFINITIONS PREPEND -D OUTPUT_VARIABLE CAFFE_FLAGS)
string(REPLACE ";" " " CAFFE_FLAGS "${CAFFE_FLAGS}")
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Caffe")
include(CMakePackageConfigHelpers)
configure_package_config_file(CaffeConfig.cmake.in CaffeConfig.cmake INSTALL_DESTINATION "${package_dir}"
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
file(RELATIVE_PATH pkgconfig_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(caffe.pc.in caffe.pc @ONLY)

install(TARGETS caffe_interface)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/caffe" TYPE INCLUDE PATTERN .clang-tidy EXCLUDE)
install(FILES "${PROJECT_BINARY_DIR}/lib/libcaffe.so" TYPE LIB)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/CaffeConfig.cmake" CaffeAddLayerPlugin.cmake DESTINATION "${package_dir}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/caffe.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

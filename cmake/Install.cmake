# The library, its public headers, schema and CMake package, `caffe` and `darknet`. Names like `train` and `test` do not
# belong on a PATH. python/CMakeLists.txt installs the Python module.

set_target_properties(demitasse PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)  # Keeps the OpenMP build of OpenBLAS.
install(TARGETS demitasse layer_test EXPORT demitasse INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/framework "${DEMITASSE_GENERATED_DIR}/framework" TYPE INCLUDE)
install(FILES "${DEMITASSE_GENERATED_DIR}/caffe.pb.h" TYPE INCLUDE)
install(FILES proto/caffe.proto DESTINATION "${CMAKE_INSTALL_DATADIR}/demitasse")

include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/demitasse")
write_basic_package_version_file(demitasseConfigVersion.cmake COMPATIBILITY SameMajorVersion)
configure_package_config_file(cmake/demitasseConfig.cmake.in demitasseConfig.cmake INSTALL_DESTINATION "${package_dir}"
                              PATH_VARS CMAKE_INSTALL_DATADIR)
install(FILES cmake/demitasseAddPlugin.cmake "${PROJECT_BINARY_DIR}/demitasseConfig.cmake"
              "${PROJECT_BINARY_DIR}/demitasseConfigVersion.cmake"
        DESTINATION "${package_dir}")
install(EXPORT demitasse NAMESPACE demitasse:: FILE demitasseTargets.cmake DESTINATION "${package_dir}")

if(TARGET caffe)
  file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_target_properties(caffe caffe_darknet PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS caffe caffe_darknet)
endif()

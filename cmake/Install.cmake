# The library, its public headers and schema, and `caffe`. Names like `train` and `test` do not belong on a PATH.

set_target_properties(demitasse PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)  # Keeps the OpenMP build of OpenBLAS.
install(TARGETS demitasse)
install(DIRECTORY include/framework TYPE INCLUDE)
install(FILES "${DEMITASSE_GENERATED_DIR}/caffe.pb.h" TYPE INCLUDE)
install(FILES proto/caffe.proto DESTINATION "${CMAKE_INSTALL_DATADIR}/demitasse")

if(TARGET caffe)
  file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_target_properties(caffe PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS caffe)
endif()

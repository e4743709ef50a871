# The Python package. It is put together in BUILD/python, and installed in PREFIX/python or in a wheel.

set(package "${PROJECT_BINARY_DIR}/python/caffe")

# The stable ABI applies only in a wheel for Python 3.12 or later.
function(demitasse_add_extension name)
  nanobind_add_module(${name} STABLE_ABI NB_SUPPRESS_WARNINGS ${ARGN})
  demitasse_unite_folders(${name})
  target_link_libraries(${name} PRIVATE demitasse_commands)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
endfunction()

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
demitasse_add_extension(_native ${sources})
set_source_files_properties(bindings/module.cpp PROPERTIES COMPILE_DEFINITIONS
                            "FRAMEWORK_VERSION=\"${PROJECT_VERSION}\"")
# The commands have a module of their own. A tool that runs Python layers imports _native, and gflags does not allow
# its flags to be defined twice.
demitasse_add_extension(_tools tools.cpp)

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/caffe" caffe/*.py caffe/*.pyi
     caffe/*.typed)
set(copies "")
foreach(file IN LISTS files)
  add_custom_command(OUTPUT "${package}/${file}" DEPENDS "caffe/${file}" COMMENT "Copying ${file}" VERBATIM
                     COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/caffe/${file}" "${package}/${file}")
  list(APPEND copies "${package}/${file}")
endforeach()

foreach(file IN ITEMS solver.prototxt train_test.prototxt)  # `caffe demo` trains this net.
  configure_file("${PROJECT_SOURCE_DIR}/models/lenet/${file}" "${package}/_demo/${file}" COPYONLY)
  list(APPEND copies "${package}/_demo/${file}")
endforeach()

if(Protobuf_VERSION VERSION_GREATER_EQUAL 3.20)  # An older protoc writes no type stubs.
  file(MAKE_DIRECTORY "${package}/proto")
  add_custom_command(OUTPUT "${package}/proto/caffe_pb2.pyi" DEPENDS "${PROJECT_SOURCE_DIR}/proto/caffe.proto"
                     COMMAND protobuf::protoc "--proto_path=${PROJECT_SOURCE_DIR}/proto" "--pyi_out=${package}/proto"
                             caffe.proto
                     COMMENT "Generating type stubs from caffe.proto" VERBATIM)
  list(APPEND copies "${package}/proto/caffe_pb2.pyi")
endif()

add_custom_target(pycaffe ALL DEPENDS ${copies})
add_dependencies(pycaffe _native _tools)

if(SKBUILD)
  set(destination caffe)
  set(library_path "$ORIGIN")
  install(TARGETS demitasse LIBRARY DESTINATION caffe COMPONENT python NAMELINK_SKIP)
else()
  # The package is in ../python relative to the library, both in the build folder and once installed.
  cmake_path(GET CMAKE_INSTALL_LIBDIR FILENAME library_folder)
  cmake_path(REPLACE_FILENAME CMAKE_INSTALL_LIBDIR python/caffe OUTPUT_VARIABLE destination)
  set(library_path "$ORIGIN/../../${library_folder}")

  # The library loads this module when a program other than Python meets a Python layer.
  if(Python_Development.Embed_FOUND AND Python_LIBRARIES MATCHES "\\.so")
    add_library(demitasse_python MODULE plugin.cpp)
    target_link_libraries(demitasse_python PRIVATE demitasse Python::Python)
    target_compile_definitions(demitasse_python PRIVATE "FRAMEWORK_PYTHON=\"${Python_EXECUTABLE}\"")
    set_target_properties(demitasse_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
                                                      INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
    add_dependencies(pycaffe demitasse_python)
    install(TARGETS demitasse_python DESTINATION "${CMAKE_INSTALL_LIBDIR}" COMPONENT python)
  endif()
endif()

set_target_properties(_native _tools PROPERTIES INSTALL_RPATH "${library_path}" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _native _tools DESTINATION "${destination}" COMPONENT python)
foreach(copy IN LISTS copies)
  file(RELATIVE_PATH file "${package}" "${copy}")
  cmake_path(GET file PARENT_PATH folder)
  install(FILES "${copy}" DESTINATION "${destination}/${folder}" COMPONENT python)
endforeach()

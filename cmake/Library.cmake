# The library: the schema, and every source under src/framework. Adding a file there needs no change here.

set(DEMITASSE_GENERATED_DIR "${PROJECT_BINARY_DIR}/generated")
set(schema "${PROJECT_SOURCE_DIR}/proto/caffe.proto")
file(MAKE_DIRECTORY "${DEMITASSE_GENERATED_DIR}")
add_custom_command(
  OUTPUT "${DEMITASSE_GENERATED_DIR}/caffe.pb.cc" "${DEMITASSE_GENERATED_DIR}/caffe.pb.h"
  COMMAND protobuf::protoc "--proto_path=${PROJECT_SOURCE_DIR}/proto" "--cpp_out=${DEMITASSE_GENERATED_DIR}" "${schema}"
  # While an old precompiled header exists, ccache hashes that in place of its sources, and may hand back a stale one.
  COMMAND find "${PROJECT_BINARY_DIR}" -name "cmake_pch.hxx.gch" -delete
  DEPENDS "${schema}"
  COMMENT "Generating C++ from caffe.proto"
  VERBATIM)
file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS include/*.hpp include/*.cuh)
set(stamp "${DEMITASSE_GENERATED_DIR}/framework/interface_stamp.hpp")
add_custom_command(
  OUTPUT "${stamp}"
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DVERSION=${PROJECT_VERSION}" "-DOUTPUT=${stamp}"
          -P "${CMAKE_CURRENT_LIST_DIR}/InterfaceStamp.cmake"
  DEPENDS ${public_headers} "${schema}"
  COMMENT "Stamping the interface for plugins"
  VERBATIM)
add_custom_target(schema DEPENDS "${DEMITASSE_GENERATED_DIR}/caffe.pb.h" "${stamp}")
# The generated code is huge and never hot: -O1 saves most of its compile time.
set_source_files_properties("${DEMITASSE_GENERATED_DIR}/caffe.pb.cc" PROPERTIES COMPILE_OPTIONS "-w;-O1"
                                                                                SKIP_PRECOMPILE_HEADERS ON)

# The list of the library's activations has an entry for each file in kit/activations/. hard_swish.hpp holds HardSwish.
file(GLOB activation_files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include"
     include/framework/kit/activations/*.hpp)
set(ACTIVATION_INCLUDES "")
set(ACTIVATION_ENTRIES "")
foreach(file IN LISTS activation_files)
  cmake_path(GET file STEM name)
  string(REPLACE "_" ";" words "${name}")
  set(struct "")
  foreach(word IN LISTS words)
    string(SUBSTRING "${word}" 0 1 initial)
    string(SUBSTRING "${word}" 1 -1 rest)
    string(TOUPPER "${initial}" initial)
    string(APPEND struct "${initial}${rest}")
  endforeach()
  string(APPEND ACTIVATION_INCLUDES "#include \"${file}\"\n")
  string(APPEND ACTIVATION_ENTRIES " X(${struct}, ${name})")
endforeach()
configure_file(cmake/activation_list.hpp.in "${DEMITASSE_GENERATED_DIR}/framework/kit/activation_list.hpp" @ONLY)

# gpu/ is host code that calls CUDA, but for absent.cpp, which stands in for all of it in a build without.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" src/framework/*.cpp src/framework/*.cu)
set(gpu_sources ${sources})
list(FILTER gpu_sources INCLUDE REGEX "^src/framework/gpu/.*\\.cpp$")
list(FILTER sources EXCLUDE REGEX "^src/framework/gpu/.*\\.cpp$")
if(DEMITASSE_WITH_CUDA)
  list(FILTER gpu_sources EXCLUDE REGEX "/absent\\.cpp$")
else()
  list(FILTER gpu_sources INCLUDE REGEX "/absent\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "\\.cu$|/implicit_gemm/")
endif()
if(NOT DEMITASSE_WITH_CUDNN)
  list(FILTER gpu_sources EXCLUDE REGEX "/cudnn[^/]*$")
  list(FILTER sources EXCLUDE REGEX "/cudnn[^/]*$")
endif()
if(NOT DEMITASSE_WITH_ONEDNN)
  list(FILTER sources EXCLUDE REGEX "/onednn[^/]*$")
endif()

list(APPEND sources ${gpu_sources})
set(DEMITASSE_SOURCES ${sources})

# What every source of the library is compiled with, and what the library links to.
add_library(demitasse_settings INTERFACE)
set(build_facts FRAMEWORK_WITH_CUDA=${DEMITASSE_WITH_CUDA} FRAMEWORK_WITH_CUDNN=${DEMITASSE_WITH_CUDNN}
                FRAMEWORK_WITH_ONEDNN=${DEMITASSE_WITH_ONEDNN})
target_compile_definitions(demitasse_settings INTERFACE ${build_facts} FRAMEWORK_IN_TREE)
target_include_directories(demitasse_settings INTERFACE include src)
target_include_directories(demitasse_settings SYSTEM INTERFACE "${DEMITASSE_GENERATED_DIR}")
target_link_libraries(demitasse_settings INTERFACE protobuf::libprotobuf glog::glog HDF5::HDF5 OpenMP::OpenMP_CXX)
if(DEMITASSE_WITH_CUDA)
  target_include_directories(demitasse_settings SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
  if(DEMITASSE_WITH_CUDNN)
    target_include_directories(demitasse_settings SYSTEM INTERFACE "${CUDNN_INCLUDE_DIR}")
  endif()
  string(REPLACE ";" ", " DEMITASSE_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
  set_property(SOURCE ${gpu_sources} APPEND PROPERTY COMPILE_DEFINITIONS
               "FRAMEWORK_CUBLAS_DIR=\"${DEMITASSE_CUBLAS_DIR}\"" "FRAMEWORK_CUDNN_DIR=\"${DEMITASSE_CUDNN_DIR}\""
               "FRAMEWORK_CUDA_ARCHITECTURES=\"${DEMITASSE_ARCHITECTURES}\"")
endif()

add_library(demitasse_dependencies INTERFACE)
target_link_libraries(demitasse_dependencies INTERFACE
  demitasse_settings OpenBLAS::OpenBLAS JPEG::JPEG PNG::PNG TIFF::TIFF webp::webp
  ZLIB::ZLIB EXPAT::EXPAT lmdb::lmdb leveldb::leveldb
  opencv_imgproc::opencv_imgproc opencv_core::opencv_core exif::exif lzf::lzf Iconv::Iconv
  nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp
  Threads::Threads ${CMAKE_DL_LIBS} $<${DEMITASSE_WITH_ONEDNN}:dnnl::dnnl> $<${DEMITASSE_WITH_CUDA}:CUDA::cudart_static>)
# Symbols stay visible, since tools and tests use the internal headers; this lets GCC inline them all the same.
target_compile_options(demitasse_dependencies INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>")

# Precompiles the common standard headers and any others given, for a target's .cpp files.
function(demitasse_precompile_headers target)
  set(headers algorithm array cmath cstdint filesystem functional map memory optional span sstream string string_view
              vector glog/logging.h ${ARGN})
  list(TRANSFORM headers REPLACE "(.+)" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

# The lower levels are compiled apart, without the schema in their precompiled header, so that a change to the schema
# rebuilds only those of their files that include it.
set(lower_levels "^src/framework/(core|cpu|gpu|compute|io|data|parallel)/")
set(lower_sources ${sources})
list(FILTER lower_sources INCLUDE REGEX "${lower_levels}")
list(FILTER sources EXCLUDE REGEX "${lower_levels}")
add_library(demitasse_lower_levels OBJECT ${lower_sources})
add_dependencies(demitasse_lower_levels schema)
target_link_libraries(demitasse_lower_levels PRIVATE demitasse_dependencies)
demitasse_precompile_headers(demitasse_lower_levels)
demitasse_unite_folders(demitasse_lower_levels)

add_library(demitasse SHARED ${sources} $<TARGET_OBJECTS:demitasse_lower_levels>
                             "${DEMITASSE_GENERATED_DIR}/caffe.pb.cc")
add_library(demitasse::demitasse ALIAS demitasse)
add_dependencies(demitasse schema)
demitasse_precompile_headers(demitasse caffe.pb.h)
demitasse_unite_folders(demitasse)
# A release keeps programs' source working, but not their binaries.
set_target_properties(demitasse PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
                                           SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(demitasse PUBLIC protobuf::libprotobuf "$<BUILD_INTERFACE:demitasse_settings>"
                                PRIVATE "$<BUILD_INTERFACE:demitasse_dependencies>")
target_compile_features(demitasse INTERFACE cxx_std_20)
target_compile_definitions(demitasse INTERFACE ${build_facts})
target_compile_options(demitasse INTERFACE
                       "$<INSTALL_INTERFACE:$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--extended-lambda>>")

# These live on fused multiply-add. They pass wide vectors only between functions of their own.
foreach(method IN ITEMS direct indirect method narrow_groups winograd)
  set_source_files_properties(src/framework/compute/convolution/cpu/${method}.cpp
                              PROPERTIES COMPILE_OPTIONS "-ffp-contract=fast;-Wno-psabi")
endforeach()
set_source_files_properties(src/framework/compute/host_kernels.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi)

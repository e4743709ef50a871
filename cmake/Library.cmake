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
add_custom_target(schema DEPENDS "${DEMITASSE_GENERATED_DIR}/caffe.pb.h")
# The generated code is huge and never hot: -O1 saves most of its compile time.
set_source_files_properties("${DEMITASSE_GENERATED_DIR}/caffe.pb.cc" PROPERTIES COMPILE_OPTIONS "-w;-O1"
                                                                                SKIP_PRECOMPILE_HEADERS ON)

# gpu/ is host code that calls CUDA, but for absent.cpp, which stands in for all of it in a build without.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" src/framework/*.cpp src/framework/*.cu)
set(gpu_sources ${sources})
list(FILTER gpu_sources INCLUDE REGEX "^src/framework/gpu/.*\\.cpp$")
list(FILTER sources EXCLUDE REGEX "^src/framework/gpu/.*\\.cpp$")
if(DEMITASSE_WITH_CUDA)
  list(FILTER gpu_sources EXCLUDE REGEX "/absent\\.cpp$")
else()
  list(FILTER gpu_sources INCLUDE REGEX "/absent\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "\\.cu$")
endif()
if(NOT DEMITASSE_WITH_CUDNN)
  list(FILTER gpu_sources EXCLUDE REGEX "/cudnn[^/]*$")
endif()
if(NOT DEMITASSE_WITH_ONEDNN)
  list(FILTER sources EXCLUDE REGEX "/onednn[^/]*$")
endif()

add_library(demitasse SHARED ${sources} ${gpu_sources} "${DEMITASSE_GENERATED_DIR}/caffe.pb.cc")
add_library(demitasse::demitasse ALIAS demitasse)
add_dependencies(demitasse schema)
set_target_properties(demitasse PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

target_compile_features(demitasse INTERFACE cxx_std_20)
target_compile_definitions(demitasse PUBLIC FRAMEWORK_WITH_CUDA=${DEMITASSE_WITH_CUDA}
                                            FRAMEWORK_WITH_CUDNN=${DEMITASSE_WITH_CUDNN}
                                            FRAMEWORK_WITH_ONEDNN=${DEMITASSE_WITH_ONEDNN})
target_include_directories(demitasse PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                            "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>")
target_include_directories(demitasse SYSTEM PUBLIC "$<BUILD_INTERFACE:${DEMITASSE_GENERATED_DIR}>")
# Symbols stay visible, since tools and tests use the internal headers; this lets GCC inline them all the same.
target_compile_options(demitasse PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>")
target_link_libraries(demitasse
  PUBLIC protobuf::libprotobuf "$<BUILD_INTERFACE:glog::glog>" "$<BUILD_INTERFACE:HDF5::HDF5>"
         "$<BUILD_INTERFACE:OpenMP::OpenMP_CXX>"
  PRIVATE OpenBLAS::OpenBLAS JPEG::JPEG PNG::PNG ZLIB::ZLIB EXPAT::EXPAT lmdb::lmdb leveldb::leveldb
          Threads::Threads ${CMAKE_DL_LIBS})

if(DEMITASSE_WITH_ONEDNN)
  target_link_libraries(demitasse PRIVATE dnnl::dnnl)
endif()
# These live on fused multiply-add. They pass wide vectors only between functions of their own.
set_source_files_properties(src/framework/cpu/direct.cpp src/framework/cpu/pointwise.cpp src/framework/cpu/winograd.cpp
                            PROPERTIES COMPILE_OPTIONS "-ffp-contract=fast;-Wno-psabi")

if(DEMITASSE_WITH_CUDA)
  target_include_directories(demitasse SYSTEM PUBLIC "$<BUILD_INTERFACE:${CUDAToolkit_INCLUDE_DIRS}>")
  if(DEMITASSE_WITH_CUDNN)
    target_include_directories(demitasse SYSTEM PUBLIC "$<BUILD_INTERFACE:${CUDNN_INCLUDE_DIR}>")
  endif()
  target_link_libraries(demitasse PRIVATE CUDA::cudart_static)
  string(REPLACE ";" ", " DEMITASSE_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
  set_property(SOURCE ${gpu_sources} APPEND PROPERTY COMPILE_DEFINITIONS
               "FRAMEWORK_CUBLAS_DIR=\"${DEMITASSE_CUBLAS_DIR}\"" "FRAMEWORK_CUDNN_DIR=\"${DEMITASSE_CUDNN_DIR}\""
               "FRAMEWORK_CUDA_ARCHITECTURES=\"${DEMITASSE_ARCHITECTURES}\"")
endif()

# Precompiles the schema, the common standard headers and any others given, for a target's .cpp files.
function(demitasse_precompile_headers target)
  set(headers algorithm array cmath cstdint filesystem functional map memory optional span sstream string string_view
              vector glog/logging.h caffe.pb.h ${ARGN})
  list(TRANSFORM headers REPLACE "(.+)" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

demitasse_precompile_headers(demitasse)
# These never see the schema, and so need no rebuilding when it changes.
set(schema_free_sources ${sources} ${gpu_sources})
list(FILTER schema_free_sources INCLUDE REGEX "^src/framework/(cpu|gpu)/")
set_source_files_properties(${schema_free_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

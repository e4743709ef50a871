# demitasse_add_plugin(NAME SOURCES...) makes the plugin libNAME.so.
#
# Where Demitasse has CUDA and nvcc is found, nvcc compiles the .cpp files, so that each kernel gets code for both
# devices. Each .proto file is compiled too, and may import "caffe.proto".

macro(demitasse_add_plugin name)
  if(DEMITASSE_WITH_CUDA AND NOT CMAKE_CUDA_COMPILER_LOADED)
    include(CheckLanguage)
    check_language(CUDA)
    if(CMAKE_CUDA_COMPILER)
      if(NOT CMAKE_CUDA_ARCHITECTURES)
        set(CMAKE_CUDA_ARCHITECTURES "${DEMITASSE_CUDA_ARCHITECTURES}")
      endif()
      enable_language(CUDA)  # It has to run outside any function, which is why this is a macro.
      if(CMAKE_VERSION VERSION_LESS 3.25.2)  # These do not know nvcc's flag for C++20.
        set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
        set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
      endif()
      set(CMAKE_CUDA_STANDARD 20)
    else()
      message(WARNING "nvcc was not found, so the kernels of the plugin ${name} will run on the CPU alone.")
    endif()
  endif()
  _demitasse_add_plugin(${name} ${ARGN})
endmacro()

function(_demitasse_add_plugin name)
  add_library(${name} MODULE)
  target_link_libraries(${name} PRIVATE demitasse::demitasse)
  target_include_directories(${name} SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source STEM stem)
    cmake_path(GET source PARENT_PATH folder)
    if(source MATCHES "\\.proto$")
      add_custom_command(OUTPUT ${stem}.pb.cc ${stem}.pb.h DEPENDS "${source}" VERBATIM
                         COMMAND protobuf::protoc "-I${folder}" "-I${DEMITASSE_PROTO_DIR}" --cpp_out=. "${source}")
      set(source "${CMAKE_CURRENT_BINARY_DIR}/${stem}.pb.cc")
    elseif(DEMITASSE_WITH_CUDA AND CMAKE_CUDA_COMPILER_LOADED AND source MATCHES "\\.cpp$")
      set_source_files_properties("${source}" PROPERTIES LANGUAGE CUDA)
    endif()
    target_sources(${name} PRIVATE "${source}")
  endforeach()
endfunction()

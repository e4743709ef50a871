# Looks for CUDA and cuDNN. Sets DEMITASSE_WITH_CUDA and DEMITASSE_WITH_CUDNN to 0 or 1, and for each that is missing,
# DEMITASSE_WHY_NO_CUDA or DEMITASSE_WHY_NO_CUDNN.

set(DEMITASSE_WITH_CUDA 0)
set(DEMITASSE_WITH_CUDNN 0)

# Leaves this file without GPU support, or fails if that was asked for.
macro(demitasse_do_without_cuda reason)
  if(NOT cuda_request STREQUAL "AUTO")
    message(FATAL_ERROR "DEMITASSE_CUDA is ${DEMITASSE_CUDA}, but ${reason}. "
                        "To build for the CPU alone, set -DDEMITASSE_CUDA=OFF.")
  endif()
  set(DEMITASSE_WHY_NO_CUDA "${reason}")
  return()
endmacro()

# The compute capabilities of this machine's cards that nvcc can compile for, as CMake spells them.
function(demitasse_local_architectures result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE cards RESULT_VARIABLE status ERROR_QUIET TIMEOUT 20)
  execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --list-gpu-code OUTPUT_VARIABLE known ERROR_QUIET)
  set(architectures "")
  if(status EQUAL 0)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" cards "${cards}")
    string(REPLACE "." "" cards "${cards}")
    list(REMOVE_DUPLICATES cards)
    foreach(card IN LISTS cards)
      if(known MATCHES "sm_${card}\n")
        list(APPEND architectures ${card})
      else()
        message(WARNING "${CMAKE_CUDA_COMPILER} cannot compile for this machine's sm_${card} card. "
                        "Choose a CUDA Toolkit that lists it in `nvcc --list-gpu-code`.")
      endif()
    endforeach()
  endif()
  set(${result} "${architectures}" PARENT_SCOPE)
endfunction()

string(TOUPPER "${DEMITASSE_CUDA}" cuda_request)
if(cuda_request MATCHES "^(OFF|NO|FALSE|0)$")
  set(DEMITASSE_WHY_NO_CUDA "DEMITASSE_CUDA is ${DEMITASSE_CUDA}")
  return()
elseif(NOT cuda_request MATCHES "^(AUTO|ON|YES|TRUE|1)$")
  message(FATAL_ERROR "DEMITASSE_CUDA is \"${DEMITASSE_CUDA}\"; use AUTO, ON or OFF.")
endif()

# NVIDIA's installers leave nvcc off the PATH.
if(NOT CMAKE_CUDA_COMPILER AND DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER "$ENV{CUDACXX}" CACHE FILEPATH "The CUDA compiler")
endif()
find_program(CMAKE_CUDA_COMPILER nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_PATH ENV CUDA_HOME
             PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES bin)
if(NOT CMAKE_CUDA_COMPILER)
  demitasse_do_without_cuda("nvcc was not found: install the CUDA Toolkit (12 or later), or set CUDAToolkit_ROOT")
endif()

# enable_language cannot fail softly, so first see that this nvcc accepts C++20 and the host's compiler.
if(NOT CMAKE_CUDA_COMPILER_WORKS AND NOT DEMITASSE_WORKING_NVCC STREQUAL CMAKE_CUDA_COMPILER)
  # Each nvcc refuses the GCCs that came after it, so older ones are tried too, unless the user has named a compiler.
  set(host_compilers ${CMAKE_CUDA_HOST_COMPILER} $ENV{CUDAHOSTCXX})
  if(NOT host_compilers)
    set(host_compilers "${CMAKE_CXX_COMPILER}")
    foreach(version IN ITEMS 15 14 13 12 11)
      find_program(gcc_${version} g++-${version} NO_CACHE)
      if(gcc_${version})
        list(APPEND host_compilers "${gcc_${version}}")
      endif()
    endforeach()
  endif()
  set(probe "${PROJECT_BINARY_DIR}/CMakeFiles/nvcc_probe.cu")
  file(WRITE "${probe}" "#include <cublasLt.h>\n#include <span>\n__global__ void Probe() {}\n")
  foreach(candidate IN LISTS host_compilers)
    set(host_compiler "${candidate}")
    execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" -std=c++20 -ccbin "${host_compiler}" -c "${probe}" -o "${probe}.o"
                    RESULT_VARIABLE status ERROR_VARIABLE complaint OUTPUT_QUIET)
    if(status EQUAL 0)
      break()
    endif()
  endforeach()
  if(NOT status EQUAL 0)
    string(REGEX MATCH "[^\n]*(error|fatal)[^\n]*" complaint "${complaint}")
    string(REGEX REPLACE "[\"\\;]" "" complaint "${complaint}")
    if(NOT complaint)
      set(complaint "status: ${status}")
    endif()
    demitasse_do_without_cuda("${CMAKE_CUDA_COMPILER} cannot compile C++20 with cuBLAS's headers, which takes the \
CUDA Toolkit 12 or later and a host compiler that it supports (${complaint}): install an older g++, \
such as g++-12, or name one in CUDAHOSTCXX")
  endif()
  set(CMAKE_CUDA_HOST_COMPILER "${host_compiler}")
  set(DEMITASSE_WORKING_NVCC "${CMAKE_CUDA_COMPILER}" CACHE INTERNAL "The nvcc that passed the probe")
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  demitasse_local_architectures(architectures)
  if(NOT architectures)
    set(architectures 90-real 75-virtual)  # Ready for an H100; the driver compiles the PTX for any other card.
  endif()
  set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "The GPU architectures to compile for")
endif()

enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
set(DEMITASSE_WITH_CUDA 1)

set(CMAKE_CUDA_RUNTIME_LIBRARY Static)  # It starts without a driver, so one binary serves every machine.
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # These do not know nvcc's flag for C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_INCLUDE_SYSTEM_FLAG_CUDA "-isystem ")  # ccache cannot make the path in -isystem=PATH relative.
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--extended-lambda>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers>")
if(DEMITASSE_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-Xcompiler=-Werror>")
endif()
if(DEMITASSE_CUDA_DEBUG)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-G>")
endif()

# cuBLASLt and cuDNN are opened at first use, so the build needs their headers, and their folders only as a hint.
set(DEMITASSE_CUBLAS_DIR "${CUDAToolkit_LIBRARY_DIR}")
if(CUDA_cublasLt_LIBRARY)
  cmake_path(GET CUDA_cublasLt_LIBRARY PARENT_PATH DEMITASSE_CUBLAS_DIR)
endif()

set(cudnn_hints ${CUDNN_ROOT} $ENV{CUDNN_ROOT} "${CUDAToolkit_BIN_DIR}/..")
find_path(CUDNN_INCLUDE_DIR cudnn_version.h HINTS ${cudnn_hints} PATH_SUFFIXES include)
find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 NAMES_PER_DIR HINTS ${cudnn_hints} PATH_SUFFIXES lib lib64)
set(DEMITASSE_CUDNN_DIR "")
if(NOT CUDNN_INCLUDE_DIR)
  set(DEMITASSE_WHY_NO_CUDNN "cudnn_version.h was not found: install cuDNN 9 or later, or set CUDNN_ROOT")
  return()
endif()
file(READ "${CUDNN_INCLUDE_DIR}/cudnn_version.h" header)
string(REGEX MATCH "CUDNN_MAJOR +([0-9]+).*define CUDNN_MINOR +([0-9]+)" _ "${header}")
set(CUDNN_VERSION "${CMAKE_MATCH_1}.${CMAKE_MATCH_2}")
if(CUDNN_VERSION VERSION_LESS 9)
  set(DEMITASSE_WHY_NO_CUDNN "${CUDNN_INCLUDE_DIR} has cuDNN ${CUDNN_VERSION}: install 9 or later, or set CUDNN_ROOT")
  unset(CUDNN_INCLUDE_DIR CACHE)  # Look again next time.
  unset(CUDNN_LIBRARY CACHE)
  return()
endif()
set(DEMITASSE_WITH_CUDNN 1)
if(CUDNN_LIBRARY)
  cmake_path(GET CUDNN_LIBRARY PARENT_PATH DEMITASSE_CUDNN_DIR)
endif()

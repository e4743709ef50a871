# Looks for oneDNN 2 or 3. Sets DEMITASSE_WITH_ONEDNN to 1 or 0, and DEMITASSE_WHY_NO_ONEDNN.

set(DEMITASSE_WITH_ONEDNN 0)
if(NOT DEMITASSE_ONEDNN)
  set(DEMITASSE_WHY_NO_ONEDNN "DEMITASSE_ONEDNN is OFF")
  return()
endif()

# Debian's package file asks for OpenCL's development files, which the CPU has no use for.
find_path(dnnl_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
find_library(dnnl_LIBRARY dnnl)
if(NOT dnnl_INCLUDE_DIR OR NOT dnnl_LIBRARY)
  set(DEMITASSE_WHY_NO_ONEDNN "it was not found; on Debian and Ubuntu, install libdnnl-dev")
else()
  file(STRINGS "${dnnl_INCLUDE_DIR}/oneapi/dnnl/dnnl_config.h" on_openmp
       REGEX "^#define DNNL_CPU_RUNTIME DNNL_RUNTIME_OMP")
  if(on_openmp)
    demitasse_find_library(dnnl oneapi/dnnl/dnnl.hpp)
    set(DEMITASSE_WITH_ONEDNN 1)
  else()
    set(DEMITASSE_WHY_NO_ONEDNN "${dnnl_LIBRARY} is not the OpenMP build")
  endif()
endif()
if(NOT DEMITASSE_WITH_ONEDNN AND NOT DEMITASSE_ONEDNN STREQUAL "AUTO")
  message(FATAL_ERROR "DEMITASSE_ONEDNN asks for oneDNN, but ${DEMITASSE_WHY_NO_ONEDNN}")
endif()

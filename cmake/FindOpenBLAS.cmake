# Finds OpenBLAS as the target OpenBLAS::OpenBLAS, and sets OpenBLAS_USES_OPENMP.
#
# The OpenMP build shares our thread pool; the pthreads build runs a second pool that fights with it. Debian installs
# them side by side and points libopenblas.so at the latter, so link by the former's own folder, which thereby gets
# into the run path.

find_library(OpenBLAS_LIBRARY NAMES openblaso openblas NAMES_PER_DIR PATH_SUFFIXES openblas-openmp)
find_path(OpenBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES openblas-openmp openblas)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(OpenBLAS REQUIRED_VARS OpenBLAS_LIBRARY OpenBLAS_INCLUDE_DIR
                                  REASON_FAILURE_MESSAGE "On Debian and Ubuntu, install libopenblas-openmp-dev.")

if(OpenBLAS_FOUND AND NOT TARGET OpenBLAS::OpenBLAS)
  add_library(OpenBLAS::OpenBLAS SHARED IMPORTED)
  set_target_properties(OpenBLAS::OpenBLAS PROPERTIES IMPORTED_LOCATION "${OpenBLAS_LIBRARY}"
                                                      INTERFACE_INCLUDE_DIRECTORIES "${OpenBLAS_INCLUDE_DIR}")
  if(NOT CMAKE_CROSSCOMPILING AND NOT DEFINED OpenBLAS_USES_OPENMP)
    include(CheckCXXSourceRuns)
    set(CMAKE_REQUIRED_LIBRARIES OpenBLAS::OpenBLAS)
    check_cxx_source_runs("#include <cblas.h>\nint main() { return openblas_get_parallel() != OPENBLAS_OPENMP; }"
                          OpenBLAS_USES_OPENMP)
    unset(CMAKE_REQUIRED_LIBRARIES)
  endif()
endif()

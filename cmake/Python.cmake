# Looks for Python and nanobind. Sets DEMITASSE_WITH_PYTHON to 0 or 1, and if it is 0, DEMITASSE_WHY_NO_PYTHON.

set(DEMITASSE_WITH_PYTHON 0)

# Leaves this file without the Python module, or fails if that was asked for.
macro(demitasse_do_without_python reason)
  if(NOT python_request STREQUAL "AUTO")
    message(FATAL_ERROR "DEMITASSE_PYTHON is ${DEMITASSE_PYTHON}, but ${reason}.")
  endif()
  set(DEMITASSE_WHY_NO_PYTHON "${reason}")
  return()
endmacro()

# What a Python prints for a piece of code, or nothing if that fails.
function(demitasse_ask_python result python code)
  execute_process(COMMAND "${python}" -c "${code}" OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${result} "${answer}" PARENT_SCOPE)
endfunction()

string(TOUPPER "${DEMITASSE_PYTHON}" python_request)
if(python_request MATCHES "^(OFF|NO|FALSE|0)$")
  set(DEMITASSE_WHY_NO_PYTHON "DEMITASSE_PYTHON is ${DEMITASSE_PYTHON}")
  return()
elseif(NOT python_request MATCHES "^(AUTO|ON|YES|TRUE|1)$")
  message(FATAL_ERROR "DEMITASSE_PYTHON is \"${DEMITASSE_PYTHON}\"; use AUTO, ON or OFF.")
endif()

# The Python that the user runs, where FindPython would take the newest. Asking it sees through pyenv's shims.
if(NOT Python_EXECUTABLE)
  set(python python3)
  if(NOT "$ENV{PYTHON}" STREQUAL "")
    set(python "$ENV{PYTHON}")
  endif()
  demitasse_ask_python(executable "${python}" "import sys; print(sys.executable)")
  if(NOT executable)
    demitasse_do_without_python("${python} does not run: install Python 3.10 or later, or set PYTHON")
  endif()
  set(Python_EXECUTABLE "${executable}" CACHE FILEPATH "The Python that the module is built for" FORCE)
endif()
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT}
             OPTIONAL_COMPONENTS Development.Embed)
if(NOT Python_FOUND)
  demitasse_do_without_python("${Python_EXECUTABLE} is older than 3.10, or lacks its headers (python3-dev)")
endif()

# Debian does not package this nanobind. With --target, pip leaves the Python itself alone, as Debian demands.
set(nanobind_version 3.1)
set(nanobind_home "${PROJECT_BINARY_DIR}/nanobind")
demitasse_ask_python(installed "${Python_EXECUTABLE}" "import nanobind; print(nanobind.cmake_dir())")
find_package(nanobind ${nanobind_version} CONFIG QUIET HINTS ${installed} "${nanobind_home}/nanobind/cmake")
if(NOT nanobind_FOUND AND NOT "$ENV{DEMITASSE_INSTALL}" STREQUAL "0")
  message(STATUS "Installing nanobind into ${nanobind_home}")
  execute_process(COMMAND "${Python_EXECUTABLE}" -m pip install --quiet --disable-pip-version-check --upgrade
                          --target "${nanobind_home}" "nanobind~=${nanobind_version}")
  find_package(nanobind ${nanobind_version} CONFIG QUIET HINTS "${nanobind_home}/nanobind/cmake")
endif()
if(NOT nanobind_FOUND)
  demitasse_do_without_python("nanobind ${nanobind_version} was not found: install it with pip, or set nanobind_ROOT")
endif()

set(DEMITASSE_WITH_PYTHON 1)

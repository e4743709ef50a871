// Embeds Python, so that programs other than Python can run Python layers.
#include "framework/layers/python/plugin.hpp"

#include <Python.h>

#include <cstdlib>
#include <memory>
#include <string>

#include "framework/error.hpp"

namespace framework {
namespace {

using Object = std::unique_ptr<PyObject, decltype(&Py_DecRef)>;

Object Own(PyObject* object) { return {object, Py_DecRef}; }

class WithGil {
 public:
  WithGil() = default;
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = PyGILState_Ensure();
};

// Runs Python's atexit functions. The interpreter is never shut down, because that would wait for threads that never
// end, such as those of a data layer.
void RunExitFunctions() {
  const WithGil gil;
  PyRun_SimpleString("import atexit; atexit._run_exitfuncs()");
}

void StartInterpreter() {
  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  config.install_signal_handlers = 0;
  config.buffered_stdio = 0;
  // Python locates its packages, including those of a virtual environment, from the path of its executable.
  PyStatus status = PyConfig_SetBytesString(&config, &config.program_name, FRAMEWORK_PYTHON);
  if (PyStatus_Exception(status) == 0) status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  if (PyStatus_Exception(status) != 0) {
    throw Error(Text(FRAMEWORK_PYTHON, " does not start: ", status.err_msg == nullptr ? "it exits" : status.err_msg,
                     "; check PYTHONHOME and PYTHONPATH"));
  }
  PyEval_SaveThread();
  static_cast<void>(std::atexit(RunExitFunctions));
}

std::string TakeErrorText() {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  const Object owned[] = {Own(type), Own(value), Own(traceback)};
  const Object text = Own(PyObject_Str(value));
  const char* utf8 = text ? PyUnicode_AsUTF8(text.get()) : nullptr;
  PyErr_Clear();
  return utf8 == nullptr ? "an unknown error" : utf8;
}

// The folder goes first on the path, so that another Caffe on PYTHONPATH is not imported instead.
void ImportCaffe(const char* folder) {
  const WithGil gil;
  const Object entry = Own(PyUnicode_DecodeFSDefault(folder));
  if (entry && PyList_Insert(PySys_GetObject("path"), 0, entry.get()) == 0 &&
      Own(PyImport_ImportModule("caffe._native"))) {
    return;
  }
  throw Error(Text(FRAMEWORK_PYTHON, " cannot import caffe from ", folder, ": ", TakeErrorText()));
}

}  // namespace
}  // namespace framework

void DemitasseStartPython(const char* folder) {
  if (Py_IsInitialized() == 0) framework::StartInterpreter();
  framework::ImportCaffe(folder);
}

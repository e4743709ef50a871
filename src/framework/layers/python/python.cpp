// The Python layer type, for programs that are not Python. Its factory starts an interpreter when a net first needs
// one. `import caffe` then registers the real factory, which replaces this one.
#include <dlfcn.h>

#include <filesystem>
#include <mutex>

#include "framework/core/system.hpp"
#include "framework/layer.hpp"
#include "framework/layers/python/plugin.hpp"
#include "framework/layers/python/stand_ins.hpp"

namespace framework {
namespace {

void StartPython() {
  const std::filesystem::path folder = LibraryFolder();
  // RTLD_GLOBAL is needed, because extension modules expect to find libpython's symbols in the process.
  void* plugin = dlopen((folder / "libdemitasse_python.so").c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* start = plugin == nullptr ? nullptr : dlsym(plugin, "DemitasseStartPython");
  if (start == nullptr) {
    throw Error(Text("this program cannot run Python layers (", dlerror(),
                     "); build it with Python, or run `python -m caffe` in its place"));
  }
  reinterpret_cast<decltype(&DemitasseStartPython)>(start)((folder.parent_path() / "python").c_str());
}

std::shared_ptr<Layer> CreateInPython(const caffe::LayerParameter& param) {
  static std::mutex mutex;
  static bool started = false;
  const std::scoped_lock lock(mutex);
  try {
    if (!started) StartPython();
  } catch (const Error& error) {
    if (const StandIn stand_in = FindStandIn(param)) return stand_in(param, error.message());
    throw;
  }
  started = true;
  return CreateLayer(param);
}

const bool kRegistered = (RegisterLayer("Python", CreateInPython), true);

}  // namespace
}  // namespace framework

// Loads a shared library of layers, after checking that it was built against this version of the library.
#include "framework/plugin.hpp"

#include <dlfcn.h>
#include <glog/logging.h>

#include <map>
#include <mutex>
#include <string_view>

#include "framework/core/units.hpp"
#include "framework/interface_stamp.hpp"
#include "framework/io/files.hpp"
#include "framework/layers/registry.hpp"

namespace framework {
namespace {

// The check has to come before the library is loaded. One that was built for another version would bring that version
// into the process, and protobuf aborts when it meets the schema a second time.
void CheckStamp(const std::filesystem::path& file) {
  constexpr std::string_view kOwn = kInterfaceStamp;
  constexpr std::string_view kPrefix = kOwn.substr(0, kOwn.find(':') + 2);
  const Origin origin(file.string());
  const std::string bytes = ReadFile(file);
  if (!bytes.starts_with("\177ELF")) throw Error(origin, "is not a shared library; give the .so file of a plugin");

  const std::size_t start = bytes.find(kPrefix);
  if (start != std::string::npos && bytes.c_str() + start == kOwn) return;
  const std::string_view own = kOwn.substr(kPrefix.size());
  if (start == std::string::npos) {
    throw Error(origin, Text("is no plugin for this version of Demitasse, ", own,
                             "; build it against this one, with its layers registered by REGISTER_LAYER"));
  }
  const std::string_view other = std::string_view(bytes.c_str() + start + kPrefix.size()).substr(0, 2 * own.size());
  throw Error(origin, Text("was built for version ", other, " of Demitasse, and this is ", own, "; build it again"));
}

}  // namespace

void LoadPlugin(const std::filesystem::path& file) {
  static std::mutex mutex;
  static std::map<void*, RegistrationLog> loaded;
  CheckStamp(file);

  const std::scoped_lock lock(mutex);
  TakeRegistrationLog();
  void* library = dlopen(std::filesystem::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error(Origin(file.string()), Text("cannot be loaded (", dlerror(), ')'));
  const auto [entry, is_new] = loaded.try_emplace(library, TakeRegistrationLog());
  const RegistrationLog& log = entry->second;
  if (!log.problem.empty()) throw Error(Origin(file.string()), log.problem);
  if (log.types.empty()) {
    throw Error(Origin(file.string()), "registers no layer; add REGISTER_LAYER(\"Type\", Class) at namespace scope");
  }
  LOG_IF(INFO, is_new) << "Loaded the plugin " << file.string() << ", with " << Enumerate(log.types);
}

}  // namespace framework

#include "framework/gpu/shared_library.hpp"

#include <dlfcn.h>

#include <filesystem>
#include <system_error>
#include <utility>

#include "framework/core/system.hpp"
#include "framework/error.hpp"

namespace framework::gpu {
namespace {

// NVIDIA's wheels put their libraries into nvidia/PACKAGE/lib, beside the folder of our Python package.
void* OpenFromPip(const std::string& name) {
  std::error_code no_such_folder;
  for (const auto& package : std::filesystem::directory_iterator(LibraryFolder() / "../nvidia", no_such_folder)) {
    if (void* handle = dlopen((package.path() / "lib" / name).c_str(), RTLD_LAZY)) return handle;
  }
  return nullptr;
}

}  // namespace

SharedLibrary::SharedLibrary(std::string name, const std::string& folder)
    : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
  if (handle_ == nullptr) handle_ = OpenFromPip(name_);
  if (handle_ == nullptr) handle_ = dlopen(name_.c_str(), RTLD_LAZY);
  if (handle_ != nullptr) return;
  const std::string why = dlerror();
  handle_ = dlopen((folder + "/" + name_).c_str(), RTLD_LAZY);
  if (handle_ == nullptr) {
    throw Error(Text("the GPU needs ", name_, ", which does not load (", why,
                     "); install it, or add its folder to LD_LIBRARY_PATH. With pip, install demitasse[gpu]"));
  }
}

void* SharedLibrary::Address(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) throw Error(Text(name_, " has no function ", symbol, "; install a newer version"));
  return address;
}

}  // namespace framework::gpu

#include "framework/gpu/shared_library.hpp"

#include <dlfcn.h>

#include <utility>

#include "framework/error.hpp"

namespace framework::gpu {

SharedLibrary::SharedLibrary(std::string name, const std::string& folder)
    : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_LAZY)) {
  if (handle_ != nullptr) return;
  const std::string why = dlerror();
  handle_ = dlopen((folder + "/" + name_).c_str(), RTLD_LAZY);
  if (handle_ == nullptr) {
    throw Error(Text("the GPU needs ", name_, ", which does not load (", why,
                     "); install it, or add its folder to LD_LIBRARY_PATH"));
  }
}

void* SharedLibrary::Address(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) throw Error(Text(name_, " has no function ", symbol, "; install a newer version"));
  return address;
}

}  // namespace framework::gpu

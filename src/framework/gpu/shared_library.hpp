// NVIDIA's large libraries are opened at first use. A program that stays on the CPU starts quickly, and without them.
#pragma once

#include <string>

namespace framework::gpu {

class SharedLibrary {
 public:
  // Takes the copy that the process already has, or else the one that pip installed beside us. Then it looks where the
  // dynamic linker does, and last in `folder`. The library stays loaded for good.
  SharedLibrary(std::string name, const std::string& folder);

  template <class Function>
  Function* Find(const char* symbol) const {
    return reinterpret_cast<Function*>(Address(symbol));
  }

 private:
  void* Address(const char* symbol) const;

  std::string name_;
  void* handle_;
};

// Declares a member with the name and type of a library function, in a struct that has a SharedLibrary `library`.
#define LIBRARY_FUNCTION(name) decltype(::name)* const name = library.Find<decltype(::name)>(#name)

}  // namespace framework::gpu

#include "framework/core/system.hpp"

#include <dlfcn.h>

namespace framework {

std::filesystem::path LibraryFolder() {
  static constexpr char kWithinLibrary = 0;
  Dl_info library{};
  dladdr(&kWithinLibrary, &library);
  return std::filesystem::weakly_canonical(library.dli_fname).parent_path();
}

std::vector<char*> CStrings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace framework

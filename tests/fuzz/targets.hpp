// Our own parsers, as libFuzzer (main.cpp) and the seeded test (parsers_test.cpp) both drive them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace framework::test {

struct FuzzTarget {
  const char* name;
  // Throws an Error if the parser refuses the bytes. Any other exception is a finding, as is a crash.
  void (*parse)(std::string_view bytes);
  std::vector<std::string> (*seeds)();  // Valid inputs, which between them use all of the format.

  bool Accepts(std::string_view bytes) const;
};

const std::vector<FuzzTarget>& FuzzTargets();

}  // namespace framework::test

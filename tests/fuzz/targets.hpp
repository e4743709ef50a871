// The project's own parsers, in the form in which libFuzzer (main.cpp) and the seeded test (parsers_test.cpp) call
// them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace framework::test {

struct FuzzTarget {
  const char* name;
  // Throws an Error if the parser refuses the bytes. Any other exception is a finding, as is a crash.
  void (*parse)(std::string_view bytes);
  std::vector<std::string> (*seeds)();  // Returns valid inputs, which together use all of the format.

  bool Accepts(std::string_view bytes) const;
};

const std::vector<FuzzTarget>& FuzzTargets();

}  // namespace framework::test

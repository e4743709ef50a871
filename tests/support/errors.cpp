#include "tests/support/errors.hpp"

namespace framework::test {

testing::Matcher<const std::string&> Mentions(const std::vector<const char*>& parts) {
  std::vector<testing::Matcher<const std::string&>> matchers;
  matchers.reserve(parts.size());
  for (const char* part : parts) matchers.emplace_back(testing::HasSubstr(part));
  return testing::AllOfArray(matchers);
}

}  // namespace framework::test

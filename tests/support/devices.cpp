#include "tests/support/devices.hpp"

#include <cstdlib>
#include <string>
#include <string_view>

#include "framework/error.hpp"

namespace framework::test {
namespace {

void SkipOrFail(const std::string& why) {
  const char* required = std::getenv("DEMITASSE_REQUIRE_GPU");
  if (required != nullptr && std::string_view(required) == "1") FAIL() << "DEMITASSE_REQUIRE_GPU is 1, but " << why;
  GTEST_SKIP() << "no usable GPU: " << why;
}

}  // namespace

bool UseGpuOrSkip() {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  EXPECT_NE(Text(test.test_suite_name(), test.name()).find("Gpu"), std::string::npos)
      << "a test that needs a GPU must have \"Gpu\" in its name";
  if (const std::string why = WhyGpuUnusable(0); !why.empty()) {
    SkipOrFail(why);
    return false;
  }
  UseGpu(0);
  return true;
}

}  // namespace framework::test

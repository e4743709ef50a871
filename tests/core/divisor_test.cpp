#include "framework/kit/divisor.hpp"

#include <gtest/gtest.h>

#include <cstdint>

namespace framework {
namespace {

TEST(Divisor, AgreesWithDivisionAroundEveryLimit) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 31;
  for (const std::int64_t size :
       std::initializer_list<std::int64_t>{1, 2, 3, 7, 112, 65537, kLimit / 2 + 1, kLimit - 1, kLimit}) {
    for (const std::int64_t near : {std::int64_t{2}, size + 2, kLimit / size * size, kLimit, 2 * kLimit, 31 * kLimit}) {
      for (std::int64_t dividend = near - 2; dividend <= near + 2; ++dividend) {
        std::int64_t rest = dividend;
        EXPECT_EQ(Divisor(size).TakeFrom(rest), dividend % size);
        EXPECT_EQ(rest, dividend / size);
      }
    }
  }
}

}  // namespace
}  // namespace framework

// A short run of what scripts/fuzz does, from fixed seeds.
#include <gtest/gtest.h>

#include <array>
#include <ostream>
#include <string>
#include <vector>

#include "framework/kit/random.hpp"
#include "tests/fuzz/targets.hpp"

namespace framework::test {

static void PrintTo(const FuzzTarget& target, std::ostream* out) { *out << target.name; }

namespace {

// Damages a file in one random way: it changes a byte, adds an extreme number, drops or repeats a piece, or truncates.
void Damage(RandomStream& random, std::string& bytes) {
  constexpr std::array kExtremes = {"\xFF\xFF\xFF\x7F", "\xFF\xFF\xFF\xFF", "\x80", "-1", "2147483648", "1e39", "nan"};
  if (bytes.empty()) return;
  const std::int64_t at = random.Below(std::ssize(bytes));
  const std::int64_t length = 1 + random.Below(8);
  const std::string extreme = kExtremes.at(random.Below(kExtremes.size()));
  const std::string piece = bytes.substr(random.Below(std::ssize(bytes)), length);
  const std::int64_t kind = random.Below(8);
  if (kind == 0) bytes.resize(at);
  if (kind == 1) bytes.erase(at, length);
  if (kind == 2) bytes.insert(at, piece);
  if (kind == 3) bytes.replace(at, extreme.size(), extreme);
  if (kind == 4) bytes[at] = 0;
  if (kind >= 5) bytes[at] = static_cast<char>(bytes[at] ^ 1 << random.Below(8));
}

class Parser : public testing::TestWithParam<FuzzTarget> {};

TEST_P(Parser, GivesASoundResultOrAnErrorForAnyDamage) {
  constexpr int kTrials = 1000;
  const FuzzTarget& target = GetParam();
  const std::vector<std::string> seeds = target.seeds();
  for (const std::string& seed : seeds) ASSERT_NO_THROW(target.parse(seed)) << testing::PrintToString(seed);
  int accepted = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    RandomStream random(1, trial);
    std::string bytes = seeds[random.Below(std::ssize(seeds))];
    for (int i = 0; i <= trial % 3; ++i) Damage(random, bytes);
    ASSERT_NO_THROW(accepted += target.Accepts(bytes)) << testing::PrintToString(bytes);
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, kTrials);
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Parser, testing::ValuesIn(FuzzTargets()), testing::PrintToStringParamName());

}  // namespace
}  // namespace framework::test

// Counter-based random numbers: Philox4x32-10 (Salmon et al., 2011). A number depends on its key and its position
// alone, so any thread on either device draws the same one, in any order.
#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "framework/kit/portable.hpp"

namespace framework {

// Returns an unrelated seed for each salt.
HOST_DEVICE constexpr std::uint64_t DeriveSeed(std::uint64_t seed, std::uint64_t salt) {
  std::uint64_t z = seed + 0x9E3779B97F4A7C15 * (salt + 1);  // This is SplitMix64.
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

constexpr std::uint64_t DeriveSeed(std::uint64_t seed, std::string_view salt) {
  for (const char c : salt) seed = DeriveSeed(seed, static_cast<unsigned char>(c));
  return seed;
}

// Four random words.
struct RandomBlock {
  std::uint32_t word[4];

  // Returns a number in [0, 1).
  HOST_DEVICE float Uniform(int i) const { return static_cast<float>(word[i] >> 8) * 0x1p-24F; }

  // Returns a standard normal number, by Box and Muller's transform of a pair of words.
  HOST_DEVICE float Normal(int i) const {
    const float radius = sqrtf(-2 * logf(1 - Uniform(i & 2)));
    const float angle = 6.2831853F * Uniform(i | 1);
    return radius * ((i & 1) != 0 ? sinf(angle) : cosf(angle));
  }
};

// Returns block number `index` of one `stream`, which is usually a pass or an epoch.
HOST_DEVICE RandomBlock Philox(std::uint64_t key, std::uint64_t stream, std::uint64_t index) {
  const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  const auto high = [](std::uint64_t x) { return static_cast<std::uint32_t>(x >> 32); };
  RandomBlock c{{low(index), high(index), low(stream), high(stream)}};
  std::uint32_t key0 = low(key);
  std::uint32_t key1 = high(key);
  UNROLL
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t a = std::uint64_t{0xD2511F53} * c.word[0];
    const std::uint64_t b = std::uint64_t{0xCD9E8D57} * c.word[2];
    c = {{high(b) ^ c.word[1] ^ key0, low(b), high(a) ^ c.word[3] ^ key1, low(a)}};
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return c;
}

// One stream read in order, for host code. The standard distributions are avoided: libraries disagree on them.
class RandomStream {
 public:
  RandomStream(std::uint64_t key, std::uint64_t stream) : key_(key), stream_(stream) {}

  float Uniform() { return Next().Uniform(0); }
  float Normal() { return Next().Normal(0); }
  // Returns an integer in [0, bound).
  std::int64_t Below(std::int64_t bound) {
    const RandomBlock block = Next();
    const std::uint64_t bits = std::uint64_t{block.word[0]} << 32 | block.word[1];
    return static_cast<std::int64_t>(bits % static_cast<std::uint64_t>(bound));
  }

 private:
  RandomBlock Next() { return Philox(key_, stream_, index_++); }

  std::uint64_t key_;
  std::uint64_t stream_;
  std::uint64_t index_ = 0;
};

}  // namespace framework

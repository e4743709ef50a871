#pragma once

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "framework/kit/random.hpp"

namespace framework {

// Returns the numbers below `size` in random order. Unlike std::shuffle, this Fisher-Yates shuffle gives the same order
// on every platform.
template <class Index>
std::vector<Index> RandomPermutation(std::int64_t size, RandomStream random) {
  std::vector<Index> order(size);
  std::iota(order.begin(), order.end(), Index{0});
  for (std::int64_t i = size - 1; i > 0; --i) std::swap(order[i], order[random.Below(i + 1)]);
  return order;
}

}  // namespace framework

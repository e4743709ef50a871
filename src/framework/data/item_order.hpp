// The order in which a list's entries are served, epoch after epoch.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/data/permutation.hpp"

namespace framework {

// Draws the number of items to skip, which is below `rand_skip`, or 0 if `rand_skip` is 0.
inline std::int64_t RandomSkip(std::int64_t rand_skip, std::uint64_t seed) {
  return rand_skip == 0 ? 0 : RandomStream(DeriveSeed(seed, "skip"), 0).Below(rand_skip);
}

class ItemOrder {
 public:
  struct Options {
    bool shuffle = false;  // Each epoch gets a new order.
    std::int64_t rand_skip = 0;
    std::uint64_t seed = 0;
  };

  ItemOrder(std::int64_t size, const Options& options)
      : size_(size), options_(options), skip_(RandomSkip(options.rand_skip, options.seed)) {}

  // Returns the entry at a position of the endless sequence.
  std::int64_t At(std::int64_t position) {
    // Skipping rotates each epoch, so that it still holds every entry once.
    const std::int64_t place = (position % size_ + skip_) % size_;
    if (!options_.shuffle) return place;
    if (const std::int64_t epoch = position / size_; epoch != epoch_) {
      order_ = RandomPermutation<std::uint32_t>(size_, RandomStream(DeriveSeed(options_.seed, "order"), epoch));
      epoch_ = epoch;
    }
    return order_[place];
  }

 private:
  std::int64_t size_;
  Options options_;
  std::int64_t skip_;
  std::int64_t epoch_ = -1;
  std::vector<std::uint32_t> order_;
};

}  // namespace framework

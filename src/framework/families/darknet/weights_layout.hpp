// Where the values of a net's parameters lie in one of Darknet's weights files.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/net.hpp"

namespace framework::darknet {

// A run of values that are contiguous both in a parameter and in the file.
struct WeightRange {
  Blob* blob;
  std::int64_t first;
  std::int64_t count;
  Blob* divisor = nullptr;     // BatchNorm stores sums, which are divided by its third blob.
  bool is_transposed = false;  // The file has the blob's first axis last.

  // Returns the index in the blob of the range's value number `i` in the file.
  std::int64_t IndexOf(std::int64_t i) const {
    return first + (is_transposed ? i % blob->num() * blob->count(1) + i / blob->num() : i);
  }
};

// The layers that one section of a cfg translates to, and their values in the order of the file.
struct SectionWeights {
  std::vector<const Layer*> layers;
  std::vector<WeightRange> ranges;  // A section that shares an earlier one's parameters has none.
  bool is_skipped = false;

  std::int64_t count() const;
};

struct LayoutOptions {
  bool for_loading = false;  // The keys dontload and dontloadscales apply.
  bool transposes_matrices = false;
};

// Throws if the net has a layer with parameters that no cfg translates to.
std::vector<SectionWeights> SectionsOf(const Net& net, const LayoutOptions& options = {});

}  // namespace framework::darknet

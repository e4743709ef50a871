// All the parameters of a net as one range of packs, so that one kernel can work on them.
#pragma once

#include <cstdint>

#include "framework/compute/table.hpp"
#include "framework/kit/lanes.hpp"

namespace framework {

struct ParameterEntry {
  std::int64_t start;  // The offset in the flat arrays of gradients and histories. It is a multiple of kWide.
  std::int64_t count;
  float* weights;
  float* gradient;
  float lr_mult;
  float decay_mult;
  std::int64_t first_update;
  float max_magnitude;

  bool operator==(const ParameterEntry&) const = default;
};

struct ParameterTable {
  TableView<ParameterEntry> view;
  std::int64_t packs;

  // Calls `work.template Run<N>(entry, offset in the parameter)` for the elements of one pack.
  template <class Work>
  HOST_DEVICE void Visit(std::int64_t pack, Work&& work) const {
    const ParameterEntry& entry = view.Find(pack * kWide);
    std::int64_t offset = pack * kWide - entry.start;
    if (offset + kWide <= entry.count) {
      work.template Run<kWide>(entry, offset);
    } else {
      for (; offset < entry.count; ++offset) work.template Run<1>(entry, offset);
    }
  }
};

// Sets the gradients to zero. It runs over Indices, one for each pack.
struct ClearGradients {
  ParameterTable table;

  template <int N>
  HOST_DEVICE void Run(const ParameterEntry& entry, std::int64_t offset) const {
    Store(entry.gradient + offset, Lanes<N>{});
  }
  HOST_DEVICE void operator()(std::int64_t pack) const { table.Visit(pack, *this); }
};

}  // namespace framework

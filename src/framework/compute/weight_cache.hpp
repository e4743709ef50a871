// Weights in the format that a routine wants, made from their fp32 master.
#pragma once

#include <cstdint>

#include "framework/blob.hpp"

namespace framework {

class WeightCache {
 public:
  // The master itself if it has that format, else a copy that is remade when the master has changed.
  const Blob& Get(Device device, const Blob& master, Format format);

 private:
  void Refresh(const Blob& master);

  Blob copy_;
  std::uint64_t version_ = 0;    // The master's, when the copy was last made outside a graph.
  std::uint64_t recording_ = 0;  // The last graph that has seen to it.
};

}  // namespace framework

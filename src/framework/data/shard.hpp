// One rank's share of an endless sequence of batches.
#pragma once

#include <cstdint>

namespace framework {

// From batch `first` on, the batches are dealt to `count` ranks in turn, `run` at a time. So together the ranks see the
// batches that one process would, each once.
struct Shard {
  int rank = 0;
  int count = 1;
  std::int64_t run = 1;
  std::int64_t first = 0;

  // The batch of this rank's pass, counted from 0.
  std::int64_t BatchOf(std::int64_t pass) const { return first + (pass / run * count + rank) * run + pass % run; }

  bool operator==(const Shard&) const = default;
};

// A data layer that can serve a shard alone. Its Seek then counts the rank's own batches.
class Shardable {
 public:
  virtual ~Shardable() = default;
  virtual void SetShard(const Shard& shard) = 0;
};

}  // namespace framework

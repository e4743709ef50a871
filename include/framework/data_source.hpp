// Layers that serve batches, and how the ranks of a job share them.
#pragma once

#include <cstdint>

namespace framework {

// One rank's share of an endless sequence of batches. From batch `first` on, the batches are dealt to `count` ranks in
// turn, `run` at a time. So together the ranks see the batches that one process would, each once.
struct Shard {
  int rank = 0;
  int count = 1;
  std::int64_t run = 1;
  std::int64_t first = 0;

  // Returns the index of the batch that this rank sees in its forward pass number `pass`. Both count from 0.
  std::int64_t BatchOf(std::int64_t pass) const { return first + (pass / run * count + rank) * run + pass % run; }
  bool operator==(const Shard&) const = default;
};

// How a layer behaves when several ranks share a net's batches.
enum class Sharding : std::uint8_t {
  // It gives the same results for a batch, whichever rank runs it and whatever that rank ran before.
  kAnyBatch,
  // It depends on the batches before, or the program feeds it. Ranks can train with it, but one rank runs all of a
  // test.
  kInOrder,
  // It would serve every rank the same data, so training on several ranks is an error.
  kImpossible,
};

// What solvers and tools can ask of a layer that serves batches.
class DataSource {
 public:
  virtual ~DataSource() = default;

  virtual std::int64_t batch_size() const = 0;
  virtual std::int64_t num_items() const = 0;  // Returns the number of items in one epoch.
  // Makes `batch`, counted from the first that this layer ever served, the next one.
  virtual void Seek(std::int64_t batch) = 0;
  // Serves only the first `items` of the next batch.
  virtual void TruncateNextBatch(std::int64_t items) = 0;

  // Returns whether the source can serve a single shard. After SetShard, Seek counts the batches of that shard.
  virtual bool divisible() const { return false; }
  virtual void SetShard(const Shard& /*shard*/) {}
};

}  // namespace framework

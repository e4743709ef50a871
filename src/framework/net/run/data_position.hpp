// How far a net has come in its data, which also decides its random numbers.
#pragma once

#include <cstdint>

#include "framework/net/graph/graph.hpp"

namespace framework {

class DataPosition {
 public:
  explicit DataPosition(Graph& graph) : graph_(graph) {}

  // Returns the number of forward passes that this rank has begun.
  std::int64_t passes() const { return passes_; }
  void BeginPass() { graph_.context->set_pass(shard_.BatchOf(passes_++)); }
  // Sets the number of passes, and moves the data sources to match.
  void Seek(std::int64_t passes);
  // Gives the next pass the number of the last one, and leaves the sources where they are.
  void RepeatLastPass() { --passes_; }

  // Each pass then has the data and the random numbers of the shard's batch. Throws if there are several ranks, and a
  // layer cannot be divided among them.
  void SetShard(const Shard& shard);
  const Shard& shard() const { return shard_; }

 private:
  Graph& graph_;
  Shard shard_;
  std::int64_t passes_ = 0;
};

}  // namespace framework

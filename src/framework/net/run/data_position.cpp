#include "framework/net/run/data_position.hpp"

namespace framework {

void DataPosition::Seek(std::int64_t passes) {
  passes_ = passes;
  for (const auto& layer : graph_.layers) {
    if (DataSource* source = layer->source()) OnBehalfOf(*layer, [&] { source->Seek(passes); });
  }
}

void DataPosition::SetShard(const Shard& shard) {
  for (const auto& layer : graph_.layers) {
    if (shard.count > 1 && layer->sharding() == Sharding::kImpossible) {
      layer->Fail("it cannot divide its data among ", shard.count,
                  " ranks, so each would train on the same batches; "
                  "give its DataSource a SetShard, or train in one process");
    }
  }
  shard_ = shard;
  for (const auto& layer : graph_.layers) {
    if (DataSource* source = layer->source()) source->SetShard(shard);
  }
}

}  // namespace framework

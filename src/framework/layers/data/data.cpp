// Data serves batches of images (N, C, H, W), and optionally their labels (N), from the Datums of an LMDB or a LevelDB.
#include "framework/data/datum_source.hpp"
#include "framework/layers/data/fields.hpp"
#include "framework/layers/data/prefetching_layer.hpp"

namespace framework {
namespace {

class DataLayer final : public PrefetchingLayer {
  Arity arity() const override { return {.max_bottoms = 0, .min_tops = 1, .max_tops = 2}; }

  Feed Open() override {
    const std::int64_t batch_size = BatchSizeField(*this, "data_param", param().data_param().batch_size());
    return {std::make_unique<DatumSource>(RecordsOf(*this), ColourOfEncoded(*this), TransformOf(*this)), batch_size};
  }
};

REGISTER_LAYER("Data", DataLayer);

}  // namespace
}  // namespace framework

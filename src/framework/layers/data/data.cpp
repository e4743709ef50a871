// Serves the Datums of an LMDB or a LevelDB.
#include <utility>

#include "framework/data/datum_source.hpp"
#include "framework/data/item_order.hpp"
#include "framework/layers/data/fields.hpp"
#include "framework/layers/data/prefetching_layer.hpp"

namespace framework {
namespace {

class DataLayer final : public PrefetchingLayer {
  Arity arity() const override { return {.max_bottoms = 0, .min_tops = 1, .max_tops = 2}; }

  Feed Open() override {
    const caffe::DataParameter& settings = param().data_param();
    const std::int64_t batch_size = BatchSizeField(*this, "data_param", settings.batch_size());
    WarnOfIgnoredTransformFields(*this, settings);
    const Backend backend = settings.backend() == caffe::DataParameter::LMDB ? Backend::kLmdb : Backend::kLevelDb;
    RecordStream records(Database::Open(SourceField(*this, "data_param", settings.source(), "a database"), backend),
                         RandomSkip(settings.rand_skip(), seed()));
    return {std::make_unique<DatumSource>(std::move(records), ColourOfEncoded(), TransformOf(*this)), batch_size};
  }

  Colour ColourOfEncoded() const {
    const caffe::TransformationParameter& transform = param().transform_param();
    if (transform.force_color() && transform.force_gray()) {
      FailField("transform_param.force_gray", " contradicts force_color; keep one of them");
    }
    if (transform.force_gray()) return Colour::kGrey;
    return transform.force_color() || param().data_param().force_encoded_color() ? Colour::kBgr : Colour::kAsStored;
  }
};

REGISTER_LAYER("Data", DataLayer);

}  // namespace
}  // namespace framework

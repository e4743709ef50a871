// AnnotatedData serves the images and boxes of a database that convert_annoset made, with SSD's augmentation. Its tops
// are the images (N, C, H, W), and optionally the ground truth, (1, 1, boxes, 8).
#include <utility>

#include "framework/families/detection/data/annotated_source.hpp"
#include "framework/layers/data/fields.hpp"
#include "framework/layers/data/prefetching_layer.hpp"

namespace framework::detection {
namespace {

// `colour` applies to encoded images.
AnnotatedRecords FromDatabase(RecordStream records, Colour colour) {
  const auto stream = std::make_shared<RecordStream>(std::move(records));
  const Database* database = &stream->database();
  const auto read = [=](std::int64_t first, std::int64_t count) {
    const auto batch = std::make_shared<const std::vector<Record>>(stream->Read(first, count));
    std::vector<AnnotatedRecord> annotated;
    for (const Record& each : *batch) {
      const std::shared_ptr<const Record> record(batch, &each);
      annotated.push_back({[=](AnnotatedImage& out) { DecodeAnnotatedDatum(record->value(), colour, out); },
                           [=](const Error& error) { return database->Blame(*record, error); }});
    }
    return annotated;
  };
  return {[=] { return database->size(); }, read};
}

class AnnotatedDataLayer final : public PrefetchingLayer {
  Arity arity() const override { return {.max_bottoms = 0, .min_tops = 1, .max_tops = 2}; }

  Feed Open() override {
    const std::int64_t batch_size = BatchSizeField(*this, "data_param", param().data_param().batch_size());
    Transform transform = TransformOf(*this, use(), /*is_for_boxes=*/true);
    if (batch_size > 1 && transform.resizing() && transform.resizing()->follows_image()) {
      FailField("data_param.batch_size", " is ", batch_size,
                ", but FIT_SMALL_SIZE gives each image its own size; use 1");
    }
    return {std::make_unique<AnnotatedSource>(FromDatabase(RecordsOf(*this), ColourOfEncoded(*this)),
                                              std::move(transform), param(), FieldChecker(origin()), seed()),
            batch_size};
  }
};

REGISTER_LAYER("AnnotatedData", AnnotatedDataLayer);

}  // namespace
}  // namespace framework::detection

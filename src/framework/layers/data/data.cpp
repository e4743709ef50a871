// Data serves batches of images (N, C, H, W), and optionally their labels (N), from the Datums of an LMDB or a LevelDB.
#include <utility>

#include "framework/data/datum_source.hpp"
#include "framework/layers/data/fields.hpp"
#include "framework/layers/data/pairing.hpp"
#include "framework/layers/data/prefetching_layer.hpp"

namespace framework {
namespace {

class DataLayer final : public PrefetchingLayer {
  Arity arity() const override { return {.max_bottoms = 0, .min_tops = 1, .max_tops = 2}; }

  Feed Open() override {
    const std::int64_t batch_size = BatchSizeField(*this, "data_param", param().data_param().batch_size());
    RecordStream records = RecordsOf(*this);
    Transform transform = TransformOf(*this, use());
    const Colour colour =
        DecodesClasses(*this, use()) && use().tops[0].is_direct ? Colour::kClasses : ColourOfEncoded(*this);
    if (use().partner != nullptr && HoldsImages(records, colour)) FollowPartner(*this, use(), transform);
    if (use().tops.size() > 1 && use().tops[1].is_target) RequireLabels(records);
    return {std::make_unique<DatumSource>(std::move(records), colour, std::move(transform)), batch_size};
  }

  static DatumDecoder::Datum Decode(RecordStream& records, std::int64_t position, Colour colour) {
    const Record record = records.Read(position, 1).front();
    try {
      return DatumDecoder().Decode(record.value(), colour);  // The caller does not look at the values.
    } catch (const Error& error) {
      throw records.database().Blame(record, error);
    }
  }

  // Targets may also be rows of numbers, which are neither cropped nor mirrored.
  bool HoldsImages(RecordStream& records, Colour colour) const {
    const DatumDecoder::Datum first = Decode(records, 0, colour);
    const ImageForm& form = first.image.form;
    const bool is_map = !form.floats || HoldsMasks(use()) || HaveOneSize(form.shape(), UncroppedShapeOfPartner());
    return first.encoded || (form.height > 1 && form.width > 1 && is_map);
  }

  // Some programs leave out a label of 0, so only a database without any is refused.
  void RequireLabels(RecordStream& records) const {
    for (std::int64_t i = 0; i == 0 || i < records.database().size(); ++i) {
      if (HasLabel(records.Read(i, 1).front().value())) return;
    }
    FailField("data_param.source", " \"", param().data_param().source(),
              "\" has no labels, but the net trains or scores by them; make it from a list with a label on each line");
  }
};

REGISTER_LAYER("Data", DataLayer);

}  // namespace
}  // namespace framework

// RecordData serves the images and boxes of MXNet's .rec or .lst file. Its tops and its augmentation are those of
// AnnotatedData.
#include <utility>

#include "framework/data/item_order.hpp"
#include "framework/families/detection/data/annotated_source.hpp"
#include "framework/families/mxnet/records.hpp"
#include "framework/io/image_list.hpp"
#include "framework/layers/data/fields.hpp"
#include "framework/layers/data/prefetching_layer.hpp"

namespace framework::mxnet {
namespace {

namespace fs = std::filesystem;
using detection::AnnotatedImage;
using detection::AnnotatedRecord;
using detection::AnnotatedRecords;

// Serves the entries of a file that can be read in any order.
template <class EntryAt>
AnnotatedRecords InOrder(std::int64_t size, const ItemOrder::Options& options, const EntryAt& entry_at) {
  return {[size] { return size; },
          [order = ItemOrder(size, options), entry_at](std::int64_t first, std::int64_t count) mutable {
            std::vector<AnnotatedRecord> records;
            records.reserve(count);
            for (std::int64_t i = 0; i < count; ++i) records.push_back(entry_at(order.At(first + i)));
            return records;
          }};
}

AnnotatedRecords FromRecordFile(const fs::path& path, const ItemOrder::Options& order) {
  const auto file = std::make_shared<const RecordFile>(path);
  return InOrder(file->size(), order, [file, path](std::int64_t index) {
    const auto decode = [file, index](AnnotatedImage& out) {
      const std::string bytes = file->Read(index);
      const ImageRecord record = ParseImageRecord(bytes);
      out.boxes = BoxesIn(record.label);
      out.annotated = true;
      DecodeImage(record.image, Colour::kBgr, out.image);
    };
    const auto blame = [path, index](const Error& error) {
      return error.file().empty() ? Error(Origin(path.string()), Text("record ", index, ' ', error.message())) : error;
    };
    return AnnotatedRecord{decode, blame};
  });
}

AnnotatedRecords FromList(const fs::path& path, const std::string& root, const ItemOrder::Options& order) {
  const auto entries = std::make_shared<const std::vector<ListEntry>>(ReadRecordList(path));
  return InOrder(std::ssize(*entries), order, [entries, path, root](std::int64_t index) {
    const std::shared_ptr<const ListEntry> entry(entries, &(*entries)[index]);
    const auto decode = [entry, path, root](AnnotatedImage& out) {
      out.boxes = entry->boxes;
      out.annotated = true;
      ReadImage(FindListedFile(root, entry->image, path), Colour::kBgr, out.image);
    };
    const auto blame = [entry, path](const Error& error) {
      return Error(Origin(path.string(), entry->line),
                   Text(error.file().empty() ? entry->image : error.file(), ": ", error.message()));
    };
    return AnnotatedRecord{decode, blame};
  });
}

class RecordDataLayer final : public PrefetchingLayer {
  Arity arity() const override { return {.max_bottoms = 0, .min_tops = 1, .max_tops = 2}; }

  Feed Open() override {
    constexpr std::string_view kMessage = "record_data_param";
    const caffe::RecordDataParameter& fields = param().record_data_param();
    const std::int64_t batch_size = BatchSizeField(*this, kMessage, fields.batch_size());
    const fs::path path = SourceField(*this, kMessage, fields.source(), "a .rec or a .lst file");
    const ItemOrder::Options order{.shuffle = fields.shuffle(), .seed = seed()};
    AnnotatedRecords records = path.extension() == ".rec" || RecordFile::Recognizes(path)
                                   ? FromRecordFile(path, order)
                                   : FromList(path, ResolvePath(fields.root_folder(), origin().file()), order);
    return {std::make_unique<detection::AnnotatedSource>(std::move(records),
                                                         TransformOf(*this, use(), /*is_for_boxes=*/true), param(),
                                                         FieldChecker(origin()), seed()),
            batch_size};
  }
};
REGISTER_LAYER("RecordData", RecordDataLayer);

}  // namespace
}  // namespace framework::mxnet

// Runs every kind of source behind a prefetcher with many threads, without a net. ThreadSanitizer runs these tests.
#include <array>
#include <memory>
#include <thread>
#include <vector>

#include "framework/data/datum_source.hpp"
#include "framework/data/hdf5_source.hpp"
#include "framework/data/image_list_source.hpp"
#include "framework/data/prefetcher.hpp"
#include "framework/io/database/writer.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/hdf5.hpp"

namespace framework::test {
namespace {

constexpr int kItems = 23;
constexpr int kBatchSize = 8;

class WithThreads final : public ItemSource {
 public:
  WithThreads(std::unique_ptr<ItemSource> source, int threads) : source_(std::move(source)), threads_(threads) {}

  std::int64_t num_items() const override { return source_->num_items(); }
  std::vector<Shape> item_shapes() const override { return source_->item_shapes(); }
  int useful_threads(std::int64_t /*batch_size*/) const override { return threads_; }
  RawBatch Read(std::int64_t first, std::int64_t count) override { return source_->Read(first, count); }

 private:
  std::unique_ptr<ItemSource> source_;
  int threads_;
};

std::string ImageFile(int item) {
  constexpr std::array kFormats = {ImageFormat::kJpeg, ImageFormat::kPng, ImageFormat::kBmp, ImageFormat::kPnm};
  Image image;
  image.Reshape(3, 9, 7);
  for (std::size_t i = 0; i < image.values.size(); ++i) image.values[i] = item * i;
  return EncodeImage(image, kFormats.at(item % kFormats.size()));
}

Transform RandomCrops() {
  caffe::TransformationParameter param;
  param.set_crop_size(5);
  param.set_mirror(true);
  param.add_mean_value(100);
  return {param, {}, caffe::TRAIN, 1};
}

void WriteSource(const std::string& kind) {
  if (kind == "Hdf5") {
    WriteHdf5("a.h5", {{"data", Counting({kItems, 3})}, {"label", Counting({kItems})}});
    WriteFile(kind, "a.h5\na.h5\n");
  } else if (kind == "Images") {
    std::string list;
    for (int item = 0; item < kItems; ++item) {
      WriteFile(Text(item), ImageFile(item));
      list += Text(item, ' ', item, '\n');
    }
    WriteFile(kind, list);
  } else {
    DatabaseWriter writer(kind, kind == "Lmdb" ? Backend::kLmdb : Backend::kLevelDb);
    for (int item = 0; item < kItems; ++item) writer.Put(Text(item), SerializeEncodedDatum(ImageFile(item), item));
    writer.Commit();
  }
}

std::unique_ptr<ItemSource> OpenSource(const std::string& kind) {
  if (kind == "Hdf5") {
    const Hdf5Source::Options streamed{.shuffle_seed = 1, .slab_bytes = 60, .window_bytes = 240, .resident_bytes = 0};
    return std::make_unique<Hdf5Source>(Hdf5Table(kind, {"data", "label"}), streamed);
  }
  if (kind != "Images") {
    return std::make_unique<DatumSource>(RecordStream(Database::Open(kind), 0), Colour::kBgr, RandomCrops());
  }
  const auto write = [](const ImageListSource::Item& item, std::span<float* const> tops) {
    *tops[0] = static_cast<float>(item.image.label.value_or(0));
  };
  return std::make_unique<ImageListSource>(
      ReadImageList(kind), ImageListSource::Options{.list = kind, .height = 8, .width = 8, .order = {.shuffle = true}},
      RandomCrops(), ImageListSource::Labels{{Shape{}}, write});
}

std::vector<float> Serve(const std::string& kind, int threads) {
  constexpr int kBatches = 40;
  WithThreads source(OpenSource(kind), threads);
  Shape shape = source.item_shapes()[0];
  shape.insert(shape.begin(), kBatchSize);
  Blob data(shape);
  Blob labels(Shape{kBatchSize});
  std::vector<float> served;
  Prefetcher prefetcher(source, kBatchSize, /*first_batch=*/5, Device::kCpu);
  for (int i = 0; i < kBatches; ++i) {
    prefetcher.Next([&](Batch& batch) { batch.CopyTo({&data, &labels}); });
    for (const Blob* top : {&data, &labels}) served.insert(served.end(), top->values().begin(), top->values().end());
    served.push_back(static_cast<float>(source.num_items()));  // The threads are still reading now.
  }
  return served;
}

class Pipeline : public testing::TestWithParam<std::string> {};

// A training net and a test net read the same files at the same time.
TEST_P(Pipeline, TwoReadersWithManyThreadsServeWhatOneThreadDoes) {
  const ScratchDir dir;
  WriteSource(GetParam());
  const std::vector<float> expected = Serve(GetParam(), 1);
  std::vector<float> other;
  std::thread reader([&] { other = Serve(GetParam(), 3); });
  EXPECT_EQ(Serve(GetParam(), 6), expected);
  reader.join();
  EXPECT_EQ(other, expected);
}

INSTANTIATE_TEST_SUITE_P(Sources, Pipeline, testing::Values("Hdf5", "Images", "Lmdb", "LevelDb"),
                         [](const testing::TestParamInfo<std::string>& info) { return info.param; });

}  // namespace
}  // namespace framework::test

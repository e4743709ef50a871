// Image files, and the layers that serve them. conformance/pictures compares the decoders and resizing with OpenCV's.
#include <algorithm>
#include <set>

#include "framework/data/augmentation.hpp"
#include "framework/data/datum_source.hpp"
#include "framework/data/prefetcher.hpp"
#include "framework/io/blob_proto.hpp"
#include "framework/io/database/writer.hpp"
#include "framework/memory_data.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/hdf5.hpp"
#include "tests/support/log_capture.hpp"
#include "tests/support/tensor.hpp"

namespace framework::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

// Returns an image whose values count up from `first`, in memory order.
Image Ramp(int channels, int height, int width, int first = 0) {
  Image image;
  image.Reshape(channels, height, width);
  for (std::uint8_t& value : image.values) value = first++;
  return image;
}

void WritePng(const fs::path& file, const Image& image) { WriteFile(file, EncodeImage(image, ImageFormat::kPng)); }

void WriteMean(const fs::path& file, const Tensor& mean) {
  Blob blob;
  SetValues(blob, mean);
  caffe::BlobProto proto;
  ToProto(blob, proto);
  WriteFile(file, proto.SerializeAsString());
}

void WriteDatabase(const fs::path& path, Backend backend, const std::vector<std::string>& records) {
  DatabaseWriter database(path, backend);
  for (const std::string& record : records) database.Put(Text("key", 1000 + database.size()), record);
  database.Commit();
}

// Returns records of grey 3 x 4 images, whose labels and first values are 0, 1 and so on.
std::vector<std::string> Ramps(int count) {
  std::vector<std::string> records(count);
  for (int i = 0; i < count; ++i) records[i] = SerializeDatum(ViewOf(Ramp(1, 3, 4, i)), i);
  return records;
}

std::string Source(const char* type, const std::string& fields) {
  return Text("layer { name: 'source' type: '", type, "' top: 'x' top: 'label'\n", fields, " }");
}

std::string ImageData(const std::string& settings, const std::string& transform = "") {
  return Source("ImageData",
                Text("image_data_param { source: 'list.txt' ", settings, " } transform_param { ", transform, " }"));
}

std::string Data(const std::string& settings, const std::string& transform = "") {
  return Source("Data", Text("data_param { source: 'db' ", settings, " } transform_param { ", transform, " }"));
}

Tensor Next(Net& net, const char* top = "label") {
  net.Forward();
  return Values(net.blob(top));
}

std::string FailureOf(const std::string& net) {
  return ErrorOf([&] { MakeNet(net)->Forward(); });
}

std::string DecodeFailure(const std::string& bytes) {
  Image image;
  return ErrorOf([&] { DecodeImage(bytes, Colour::kBgr, image); });
}

TEST(Image, SurvivesEveryFormat) {
  for (const int channels : {1, 3}) {
    const Image image = Ramp(channels, 5, 7);
    for (const ImageFormat format : {ImageFormat::kPng, ImageFormat::kBmp, ImageFormat::kPnm, ImageFormat::kJpeg}) {
      Image decoded;
      DecodeImage(EncodeImage(image, format), Colour::kAsStored, decoded);
      ASSERT_EQ(ViewOf(decoded).form, ViewOf(image).form);
      for (std::size_t i = 0; i < image.values.size(); ++i) {
        ASSERT_NEAR(decoded.values[i], image.values[i], format == ImageFormat::kJpeg ? 3 : 0);
      }
    }
  }
}

TEST(Image, KeepsAlphaAndOrientationAsStored) {
  const auto form = [](const char* name) {
    Image image;
    ReadImage(SourceDir() / "tests/conformance/pictures" / name, Colour::kAsStored, image);
    return ViewOf(image).form.shape();
  };
  EXPECT_THAT(form("alpha.png"), ElementsAre(4, 6, 11));
  EXPECT_THAT(form("cmyk.jpg"), ElementsAre(3, 6, 11));
  EXPECT_THAT(form("grey.bmp"), ElementsAre(1, 6, 11));
  EXPECT_THAT(form("turned_6.jpg"), ElementsAre(3, 6, 11));
}

TEST(Image, ATruncatedFileIsAnErrorOrLosesNothing) {
  for (const char* name : {"plain.jpg", "plain.png", "plain.bmp", "runs_8.bmp", "plain.ppm", "one_bit.pbm"}) {
    const std::string whole = ReadFile(SourceDir() / "tests/conformance/pictures" / name);
    Image expected;
    DecodeImage(whole, Colour::kBgr, expected);
    for (std::size_t size = 0; size < whole.size(); ++size) {
      Image image;
      try {
        DecodeImage(whole.substr(0, size), Colour::kBgr, image);
      } catch (const Error&) {
        continue;
      }
      ASSERT_EQ(image.values, expected.values) << name << " cut to " << size;
    }
  }
}

TEST(Image, TakesAJpegWithoutItsEndMarker) {
  const std::string jpeg = EncodeImage(Ramp(3, 9, 9), ImageFormat::kJpeg);
  Image image;
  DecodeImage(jpeg.substr(0, jpeg.size() - 2), Colour::kBgr, image);
  EXPECT_EQ(image.height, 9);
}

TEST(Image, ScalesANetpbmFileByItsLargestValue) {
  Image image;
  DecodeImage("P5 3 1 15\n\x01\x05\x0F", Colour::kGrey, image);
  EXPECT_THAT(image.values, ElementsAre(17, 85, 255));
}

TEST(Image, SaysWhatAFileIsInstead) {
  EXPECT_THAT(DecodeFailure("GIF89a\x01\x01"), Mentions({"GIF", "convert it"}));
  EXPECT_THAT(DecodeFailure("<html>Not found</html>"), HasSubstr("HTML"));
  EXPECT_THAT(DecodeFailure(""), HasSubstr("empty"));
  EXPECT_THAT(DecodeFailure("P6 999999999 999999999 255\nabc"), HasSubstr("ends too soon"));
  EXPECT_THAT(DecodeFailure("P5 0 4 255\nabc"), HasSubstr("4 x 0 pixels"));
}

class ListedRamps {
 public:
  explicit ListedRamps(int count) {
    std::string list;
    for (int i = 0; i < count; ++i) {
      WritePng(Text(i, ".png"), Ramp(1, 3, 4, i));
      list += Text(i, ".png ", i, '\n');
    }
    WriteFile("list.txt", list);
  }

 private:
  ScratchDir dir_;
};

TEST_ON_DEVICES(ImageData, CropsAndMirrorsTheMeanWithTheImage) {
  const ListedRamps ramps(1);
  Tensor mean = Counting({1, 1, 3, 4}, 0);
  // A pixel v becomes 101 v, provided that the mean at its own position is subtracted.
  for (float& value : mean.values) value *= -100;
  WriteMean("mean.binaryproto", mean);
  const auto net = MakeNet(
      ImageData("is_color: false batch_size: 300", "crop_size: 2 mirror: true mean_file: 'mean.binaryproto' scale: 2"));
  const Tensor x = Next(*net, "x");
  std::set<std::vector<float>> seen;
  for (auto crop = x.values.begin(); crop != x.values.end(); crop += 4) seen.emplace(crop, crop + 4);
  std::set<std::vector<float>> expected;
  for (const float corner : {0, 1, 2, 4, 5, 6}) {
    const auto at = [&](float offset) { return 202 * (corner + offset); };
    expected.insert({at(0), at(1), at(4), at(5)});
    expected.insert({at(1), at(0), at(5), at(4)});
  }
  EXPECT_EQ(seen, expected);
}

TEST_ON_DEVICES(ImageData, ShufflesEachEpochAndSeeks) {
  const ListedRamps ramps(12);
  const std::string text = ImageData("batch_size: 12 shuffle: true rand_skip: 50", "crop_size: 2 mirror: true");
  const auto net = MakeNet(text);
  const Tensor first = Next(*net);
  const Tensor second = Next(*net);
  EXPECT_NE(first, second);
  EXPECT_TRUE(std::ranges::is_permutation(first.values, Counting({12}, 0).values));
  EXPECT_TRUE(std::ranges::is_permutation(second.values, first.values));
  const Tensor expected = Values(net->blob("x"));
  const OnCpu on_cpu;
  const auto resumed = MakeNet(text);
  resumed->Seek(1);
  EXPECT_EQ(Next(*resumed, "x"), expected);
}

TEST(ImageData, ReadsListsAsPeopleWriteThem) {
  const ScratchDir dir;
  WritePng("root/my cats/1.png", Ramp(1, 2, 2));
  WriteFile("list.txt", "my cats\\1.png\t-3\r\nmy cats/1.png   7.0\r\n");
  EXPECT_THAT(Next(*MakeNet(ImageData("root_folder: 'root' batch_size: 2"))).values, ElementsAre(-3, 7));
  WriteFile("list.txt", "root/my cats/1.png\n");
  EXPECT_THAT(Next(*MakeNet(ImageData("scale: 1"))).values, ElementsAre(0));
}

TEST(ImageData, RefusesLabelsThatItWouldHaveToGuess) {
  const ListedRamps ramps(1);
  WriteFile("list.txt", "0.png 1\n0.png 0.75\n");
  EXPECT_THAT(FailureOf(ImageData("")), Mentions({"list.txt:2", "0.75", "HDF5Data"}));
  WriteFile("list.txt", "0.png 1 0 1\n");
  EXPECT_THAT(FailureOf(ImageData("")), Mentions({"list.txt:1", "more than one label"}));
  WriteFile("list.txt", "0.png 1\n\n0.png cat\n");
  EXPECT_THAT(FailureOf(ImageData("")), Mentions({"list.txt:3", "0.png cat", "label"}));
}

TEST(ImageData, NamesTheFieldOrTheImageAtFault) {
  const ListedRamps ramps(2);
  WriteMean("mean.binaryproto", Counting({3, 2, 2}));
  EXPECT_THAT(FailureOf(ImageData("new_height: 5")), Mentions({"net.prototxt:2", "\"source\"", "new_width is 0"}));
  EXPECT_THAT(FailureOf(ImageData("batch_size: 0")), HasSubstr("image_data_param.batch_size is 0"));
  EXPECT_THAT(FailureOf(ImageData("", "crop_size: 4")), Mentions({"list.txt:1", "0.png", "3 x 4", "crop_size is 4"}));
  EXPECT_THAT(FailureOf(ImageData("", "mean_value: [1, 2]")), HasSubstr("2 mean_value"));
  EXPECT_THAT(FailureOf(ImageData("", "mean_value: nan")), HasSubstr("not finite"));
  EXPECT_THAT(FailureOf(ImageData("", "mean_file: 'mean.binaryproto'")), Mentions({"3 x 3 x 4", "3 x 2 x 2"}));
  EXPECT_THAT(FailureOf(ImageData("", "mean_file: 'mean.binaryproto' mean_value: 1")), HasSubstr("both"));
  WriteFile("1.png", ReadFile("1.png").substr(0, 45));
  EXPECT_THAT(FailureOf(ImageData("batch_size: 2")), Mentions({"\"source\"", "list.txt:2", "1.png", "damaged PNG"}));
}

TEST_ON_DEVICES(ImageData, DividesEachChannelByItsDeviation) {
  const ScratchDir dir;
  WritePng("0.png", Ramp(3, 1, 1, 10));
  WriteFile("list.txt", "0.png 0");
  const auto net = MakeNet(ImageData("", "rgb: true mean_value: [2, 1, 0] std_value: [1, 2, 5] scale: 3"));
  EXPECT_THAT(Next(*net, "x"), Near({30, 15, 6}));
  EXPECT_THAT(FailureOf(ImageData("", "std_value: 0")), Mentions({"net.prototxt:2", "std_value"}));
  EXPECT_THAT(FailureOf(ImageData("", "std_value: [1, 2]")), HasSubstr("std_value"));
}

TEST(Augmentation, DrawsRegionsOfTheStatedAreaAndShape) {
  caffe::RandomResizedCropParameter param;
  param.set_min_area(0.25);
  param.set_max_area(0.5);
  for (int seed = 0; seed < 200; ++seed) {
    RandomStream random(3, seed);
    const Region region = DrawRegion(param, {.height = 300, .width = 400}, random);
    ASSERT_TRUE(region.top >= 0 && region.top + region.height <= 300);
    ASSERT_TRUE(region.left >= 0 && region.left + region.width <= 400);
    ASSERT_NEAR(region.height * region.width / 120000.0, 0.375, 0.13);
    ASSERT_LE(std::max(region.height, region.width), 1.34 * std::min(region.height, region.width));
  }
}

TEST(Augmentation, VariesImagesOfAnySourceInTrainingAlone) {
  const ScratchDir dir;
  WritePng("0.png", Ramp(1, 3, 4, 100));
  WriteFile("list.txt", "0.png 0");
  WriteDatabase("db", Backend::kLmdb, Ramps(1));
  for (const char* fields :
       {"crop_size: 3 random_resized_crop { min_area: 0.3 }", "color_jitter { brightness: 0.5 }"}) {
    for (const std::string& layer : {ImageData("", fields), Data("batch_size: 1", fields)}) {
      for (const caffe::Phase phase : {caffe::TRAIN, caffe::TEST}) {
        const auto net = MakeNet(layer, {.phase = phase});
        std::set<std::vector<float>> seen;
        for (int pass = 0; pass < 20; ++pass) seen.insert(Next(*net, "x").values);
        EXPECT_TRUE(phase == caffe::TRAIN ? seen.size() > 4 : seen.size() == 1) << layer;
      }
    }
  }
  EXPECT_THAT(FailureOf(ImageData("", "random_resized_crop {}")), HasSubstr("needs a crop_size"));
  EXPECT_THAT(FailureOf(ImageData("", "color_jitter { contrast: 2 }")), HasSubstr("color_jitter.contrast is 2"));
}

class Databases : public testing::TestWithParam<Backend> {
 private:
  ScratchDir dir_;
};

std::map<fs::path, std::string> Contents(const fs::path& folder) {
  std::map<fs::path, std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) files[entry.path()] = ReadFile(entry.path());
  return files;
}

TEST_P(Databases, TwoNetsReadOneAndLeaveItAsItWas) {
  WriteDatabase("db", GetParam(), Ramps(5));
  const auto before = Contents("db");
  {
    const auto first = MakeNet(Data("batch_size: 3"));
    const auto second = MakeNet(Data("batch_size: 4 backend: LMDB"));
    EXPECT_THAT(Next(*first).values, ElementsAre(0, 1, 2));
    EXPECT_THAT(Next(*second).values, ElementsAre(0, 1, 2, 3));
    EXPECT_THAT(Next(*first).values, ElementsAre(3, 4, 0));
    EXPECT_EQ(first->layer("source").source()->num_items(), 5);
  }
  EXPECT_EQ(Contents("db"), before);
}

TEST_P(Databases, SeeksAndSkips) {
  WriteDatabase("db", GetParam(), Ramps(7));
  const auto net = MakeNet(Data("batch_size: 2"));
  for (const std::int64_t batch : {1000000000000, 2L, 3L, 0L, 8L}) {
    net->Seek(batch);
    EXPECT_THAT(Next(*net).values, ElementsAre(2 * batch % 7, (2 * batch + 1) % 7));
  }
  std::set<float> starts;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    starts.insert(Next(*MakeNet(Data("batch_size: 1 rand_skip: 3"), {.seed = seed})).values[0]);
  }
  EXPECT_THAT(starts, ElementsAre(0, 1, 2));
}

TEST_P(Databases, ADamagedOneIsAnError) {
  WriteDatabase("db", GetParam(), Ramps(2000));
  for (const auto& [path, bytes] : Contents("db")) {
    if (path.extension() != ".mdb" && path.extension() != ".ldb") continue;
    const std::size_t quarter = bytes.size() / 4;
    // An unfinished copy is either truncated, or has a run of zeros in the middle.
    for (const std::string& damaged :
         {bytes.substr(0, 3 * quarter), std::string(bytes).replace(2 * quarter, quarter, quarter, '\0')}) {
      WriteFile(path, damaged);
      EXPECT_THAT(FailureOf(Data("batch_size: 2000")), Mentions({"db: ", "again"}));
    }
    return;
  }
  FAIL() << "no file holds the records";
}

TEST_P(Databases, AWriterTakesKeysInAnyOrderAndReplacesNothing) {
  {
    DatabaseWriter abandoned("db", GetParam());
    abandoned.Put("a", "1");
  }
  EXPECT_TRUE(fs::is_empty("."));
  const std::string large(40 << 20, 'x');  // This exceeds a transaction's usual room.
  DatabaseWriter writer("db/", GetParam());
  writer.Put("b", "2");
  writer.Put("a", large);
  writer.Commit();
  EXPECT_THAT(ErrorOf([] { DatabaseWriter("db", GetParam()); }), HasSubstr("exists already"));
  const auto database = Database::Open("db");
  EXPECT_TRUE(database->Next()->value() == large);
  EXPECT_EQ(database->Next()->key(), "b");
  EXPECT_FALSE(database->Next());
}

INSTANTIATE_TEST_SUITE_P(Data, Databases, testing::Values(Backend::kLmdb, Backend::kLevelDb),
                         [](const auto& info) { return std::string(ToString(info.param)); });

// Forwards to another source, but overrides its number of threads.
struct BorrowedSource final : ItemSource {
  BorrowedSource(ItemSource& source, int threads) : source(source), threads(threads) {}

  std::int64_t num_items() const override { return source.num_items(); }
  std::vector<Shape> item_shapes() const override { return source.item_shapes(); }
  int useful_threads(std::int64_t /*batch_size*/) const override { return threads; }
  RawBatch Read(std::int64_t first, std::int64_t count) override { return source.Read(first, count); }

  ItemSource& source;
  int threads;
};

TEST_ON_DEVICES(Data, BatchesDependOnNeitherThreadsNorDevice) {
  const ScratchDir dir;
  std::vector<std::string> records(23);
  for (int i = 0; i < 23; ++i) {
    const Image image = Ramp(3, 9 + i % 3, 12, i);
    records[i] = i % 2 == 0 ? SerializeEncodedDatum(EncodeImage(image, ImageFormat::kJpeg), i)
                            : SerializeDatum(ViewOf(image), i);
  }
  WriteDatabase("db", Backend::kLmdb, records);
  caffe::TransformationParameter param;
  param.set_crop_size(7);
  param.set_mirror(true);
  param.add_mean_value(100);
  const auto batches = [&](int threads, Device device) {
    DatumSource datums({Database::Open("db"), 0}, Colour::kAsStored, Transform(param, {}, caffe::TRAIN, 5));
    BorrowedSource source(datums, threads);
    Prefetcher prefetcher(source, 17, 0, device);
    std::vector<Tensor> values(40);
    Blob x({17, 3, 7, 7});
    for (Tensor& batch : values) {
      prefetcher.Next([&](Batch& ready) { ready.CopyTo({&x}); });
      batch = Values(x);
    }
    return values;
  };
  EXPECT_EQ(batches(7, CurrentDevice()), batches(1, Device::kCpu));
}

TEST_ON_DEVICES(Data, TransformsPackedFloatsAndCutsABatchShort) {
  const ScratchDir dir;
  // This encodes the shape 2 x 1 x 1, and then the start of field 6, which has eight bytes.
  const std::string header = "\x08\x02\x10\x01\x18\x01\x32\x08";
  const float values[] = {1.5, -2};
  WriteDatabase("db", Backend::kLmdb, {header + std::string(reinterpret_cast<const char*>(values), sizeof(values))});
  const auto net = MakeNet(Data("batch_size: 3", "mean_value: [1, 2] scale: 2"));
  net->layer("source").source()->TruncateNextBatch(2);
  EXPECT_THAT(Next(*net, "x"), ShapedNear({2, 2, 1, 1}, {1, -8, 1, -8}));
}

TEST(Data, NamesTheRecordAtFault) {
  const ScratchDir dir;
  const auto failure = [](const std::string& second) {
    fs::remove_all("db");
    WriteDatabase("db", Backend::kLmdb, {Ramps(1)[0], second});
    return FailureOf(Data("batch_size: 2"));
  };
  EXPECT_THAT(failure("some text"), Mentions({"\"source\"", "db: the record \"key1001\"", "not a Datum"}));
  EXPECT_THAT(failure(SerializeDatum(ViewOf(Ramp(1, 4, 3)), 0)), Mentions({"1 x 4 x 3", "1 x 3 x 4"}));
  const std::string colour = EncodeImage(Ramp(3, 3, 4), ImageFormat::kPng);
  EXPECT_THAT(failure(SerializeEncodedDatum(colour, 0)), HasSubstr("force_color"));
  caffe::Datum datum;
  datum.set_data(colour);
  EXPECT_THAT(failure(datum.SerializeAsString()), HasSubstr("set `encoded`"));
  datum.ParseFromString(Ramps(1)[0]);
  datum.set_height(30);
  EXPECT_THAT(failure(datum.SerializeAsString()), Mentions({"12 values", "1 x 30 x 4"}));
}

TEST(Data, SaysWhyASourceIsNoDatabase) {
  const ScratchDir dir;
  EXPECT_THAT(FailureOf(Data("batch_size: 1")), HasSubstr("db: no such file"));
  fs::create_directory("db");
  EXPECT_THAT(FailureOf(Data("batch_size: 1")), HasSubstr("is no database"));
  WriteDatabase("db", Backend::kLmdb, {});
  EXPECT_THAT(FailureOf(Data("batch_size: 1")), HasSubstr("has no records"));
  WriteFile("db/data.mdb", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT(FailureOf(Data("batch_size: 1")), HasSubstr("LFS"));
}

TEST(Data, HonoursTheOldForceEncodedColor) {
  const ScratchDir dir;
  WriteDatabase("db", Backend::kLmdb, {SerializeEncodedDatum(EncodeImage(Ramp(1, 1, 2), ImageFormat::kPng), 0)});
  EXPECT_THAT(Next(*MakeNet(Data("batch_size: 1 force_encoded_color: true")), "x").values,
              ElementsAre(0, 1, 0, 1, 0, 1));
  EXPECT_THAT(FailureOf(Data("batch_size: 1", "force_color: true force_gray: true")), HasSubstr("contradicts"));
}

std::string WindowData(const std::string& windows, const std::string& settings, const std::string& transform = "") {
  WritePng("my image.png", Ramp(1, 3, 4, 10));
  WriteFile("windows.txt", "# 0\nmy image.png\n1\n3\n4\n" + windows);
  return Source("WindowData", Text("window_data_param { source: 'windows.txt' ", settings,
                                   " } transform_param { crop_size: 2 ", transform, " }"));
}

TEST_ON_DEVICES(WindowData, PutsBackgroundFirstAndSubtractsTheMeanAfterMirroring) {
  const ScratchDir dir;
  WriteMean("mean.binaryproto", Counting({1, 4, 4}, 0));  // Its centre holds 5, 6, 9 and 10.
  const auto net =
      MakeNet(WindowData("3\n8 0.7 0 0 1 1\n9 0.4 1 1 2 2\n7 0.1 0 0 1 1\n", "batch_size: 42 bg_threshold: 0.3",
                         "mirror: true mean_file: 'mean.binaryproto'"));
  Tensor labels = Filled({42}, 0);
  std::fill(labels.values.begin() + 32, labels.values.end(), 8);
  EXPECT_EQ(Next(*net), labels);
  const Tensor x = Values(net->blob("x"));
  std::set<std::vector<float>> seen;
  for (auto crop = x.values.begin(); crop != x.values.end(); crop += 4) seen.emplace(crop, crop + 4);
  EXPECT_THAT(seen, ElementsAre(ElementsAre(5, 5, 5, 5), ElementsAre(6, 4, 6, 4)));
}

TEST(WindowData, LeavesZerosWhereAWindowOverhangsTheImage) {
  const ScratchDir dir;
  const auto net = MakeNet(WindowData("1\n1 1 3 1 4 2", "batch_size: 1 fg_fraction: 1", "mean_value: 1"));
  EXPECT_THAT(Next(*net, "x").values, ElementsAre(16, 0, 20, 0));
}

TEST(WindowData, NamesTheLineAtFault) {
  const ScratchDir dir;
  const auto failure = [](const std::string& windows, const std::string& settings = "fg_fraction: 1") {
    return FailureOf(WindowData(windows, "batch_size: 4 " + settings));
  };
  EXPECT_THAT(failure("1\n1 1 9 0 12 1"), Mentions({"windows.txt:7", "9 0 12 1", "4 wide"}));
  EXPECT_THAT(failure("1\n1 high 0 0 1 1"), Mentions({"windows.txt:7", "\"high\"", "overlap"}));
  EXPECT_THAT(failure("2\n1 1 0 0 1 1"), HasSubstr("the file ends"));
  EXPECT_THAT(failure("1\n0 1 0 0 1 1"), Mentions({"windows.txt:7", "label 0"}));
  EXPECT_THAT(failure("1\n1 0 0 0 1 1"), HasSubstr("fg_threshold"));
  EXPECT_THAT(failure("1\n1 1 0 0 1 1", ""), HasSubstr("bg_threshold"));
  EXPECT_THAT(failure("1\n1 1 0 0 1 1", "context_pad: 1"), HasSubstr("context_pad is 1"));
}

TEST_ON_DEVICES(MemoryData, ShowsLaterWritesAndExplainsMisuse) {
  const auto net = MakeNet(Source("MemoryData", "memory_data_param { batch_size: 2 channels: 1 height: 1 width: 1 }"));
  EXPECT_THAT(ErrorOf([&] { net->Forward(); }), Mentions({"\"source\"", "set_input_arrays"}));
  auto& source = dynamic_cast<MemoryDataSource&>(net->layer("source"));
  std::vector<float> values = {1, 2, 3, 4};
  EXPECT_THAT(ErrorOf([&] { source.SetArrays(values.data(), values.data(), 3, nullptr); }), HasSubstr("3 items"));
  source.SetArrays(values.data(), values.data(), 4, nullptr);
  EXPECT_THAT(Next(*net, "x").values, ElementsAre(1, 2));
  values[3] = 9;
  EXPECT_THAT(Next(*net).values, ElementsAre(3, 9));
  EXPECT_THAT(FailureOf(Source("MemoryData", "memory_data_param { batch_size: 2 }")), HasSubstr("0 x 0 x 0"));
}

TEST_ON_DEVICES(Hdf5Output, AppendsEveryPassAndTouchesNothingBefore) {
  const ScratchDir dir;
  WriteFile("out/rows.h5", "earlier");
  const auto net = MakeNet(InputLayer("x", {2, 3}) + InputLayer("y", {2}) +
                               "layer { name: 'out' type: 'HDF5Output' bottom: 'x' bottom: 'y'"
                               "        hdf5_output_param { file_name: 'out/rows.h5' } }",
                           {.plan = Planned()});
  EXPECT_EQ(ReadFile("out/rows.h5"), "earlier");
  for (int pass = 0; pass < 4; ++pass) {
    SetValues(net->blob("x"), Counting({2, 3}, 6 * pass));
    SetValues(net->blob("y"), Counting({2}, 2 * pass));
    net->Forward();
    const Tensors written = ReadHdf5("out/rows.h5").arrays;
    EXPECT_EQ(written.at("data"), Counting({2 * pass + 2, 3, 1, 1}, 0));
    EXPECT_EQ(written.at("label"), Counting({2 * pass + 2, 1, 1, 1}, 0));
  }
  SetValues(net->blob("x"), Counting({2, 5}));
  EXPECT_THAT(ErrorOf([&] { net->Forward(); }), Mentions({"\"out\"", "rows.h5", "8 x 3 x 1 x 1", "2 x 5 x 1 x 1"}));
}

}  // namespace
}  // namespace framework::test

#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/hdf5.hpp"

namespace framework::test {
namespace {

// Writes ten rows with the labels 0 to 9, in a folder of their own.
class Samples {
 public:
  Samples() {
    WriteFile("my data/list.txt", "\uFEFFten rows.h5 \r\n\r\n");
    WriteHdf5("my data/ten rows.h5", {{"x", Counting({10, 2, 3}, 0)}, {"label", Counting({10}, 0)}});
  }

 private:
  ScratchDir dir_;
};

std::string DataLayer(const std::string& settings) {
  return "layer { name: 'samples' type: 'HDF5Data' top: 'x' top: 'label'\n hdf5_data_param { " + settings + " } }";
}

constexpr char kLayerInOrder[] = "source: 'my data/list.txt' batch_size: 4";
constexpr char kShuffledLayer[] = "source: 'my data/list.txt' batch_size: 4 shuffle: true";

std::vector<float> NextLabels(Net& net) {
  net.Forward();
  const Tensor labels = Values(net.blob("label"));
  EXPECT_EQ(net.blob("x").values().back(), 6 * labels.values.back() + 5);
  return labels.values;
}

std::vector<float> Labels(std::initializer_list<float> labels) { return labels; }

TEST_ON_DEVICES(Hdf5Data, WrapsAroundMidBatch) {
  const Samples samples;
  const auto net = MakeNet(DataLayer(kLayerInOrder));
  EXPECT_EQ(net->blob("x").shape(), (Shape{4, 2, 3}));
  EXPECT_EQ(net->layer("samples").source()->num_items(), 10);
  for (int batch = 0; batch < 100; ++batch) {
    const auto label = [&](int i) { return static_cast<float>((4 * batch + i) % 10); };
    ASSERT_EQ(NextLabels(*net), Labels({label(0), label(1), label(2), label(3)}));
  }
}

TEST_ON_DEVICES(Hdf5Data, SeeksToWhereARunWouldBe) {
  const Samples samples;
  const auto straight = MakeNet(DataLayer(kShuffledLayer));
  std::vector<std::vector<float>> batches(12);
  for (auto& labels : batches) labels = NextLabels(*straight);
  EXPECT_NE(batches[0], Labels({0, 1, 2, 3}));
  const auto net = MakeNet(DataLayer(kShuffledLayer));
  for (const int batch : {7, 2, 4, 10}) {
    net->Seek(batch);
    EXPECT_EQ(NextLabels(*net), batches[batch]);
    EXPECT_EQ(NextLabels(*net), batches[batch + 1]);
  }
}

TEST_ON_DEVICES(Hdf5Data, TruncatesOneBatch) {
  const Samples samples;
  const auto net = MakeNet(DataLayer(kLayerInOrder));
  DataSource& source = *net->layer("samples").source();
  source.TruncateNextBatch(1);
  net->Reshape();
  EXPECT_EQ(net->blob("x").shape(), (Shape{1, 2, 3}));
  EXPECT_EQ(NextLabels(*net), Labels({0}));
  EXPECT_EQ(NextLabels(*net), Labels({4, 5, 6, 7}));
  source.TruncateNextBatch(2);
  source.TruncateNextBatch(source.batch_size());
  EXPECT_EQ(NextLabels(*net), Labels({8, 9, 0, 1}));
  EXPECT_THAT(ErrorOf([&] { source.TruncateNextBatch(5); }), Mentions({"\"samples\"", "5 items"}));
}

TEST_ON_GPU(Hdf5Data, KeepsItsPlaceAcrossDevices) {
  const Samples samples;
  const auto net = MakeNet(DataLayer(kLayerInOrder));
  EXPECT_EQ(NextLabels(*net), Labels({0, 1, 2, 3}));
  {
    const OnCpu cpu;
    EXPECT_EQ(NextLabels(*net), Labels({4, 5, 6, 7}));
  }
  EXPECT_EQ(NextLabels(*net), Labels({8, 9, 0, 1}));
}

TEST(Hdf5Data, FindsItsListBesideTheNet) {
  const Samples samples;
  WriteFile("my data/net.prototxt", DataLayer("source: 'list.txt' batch_size: 2"));
  Net net(std::filesystem::path("my data/net.prototxt"));
  std::filesystem::current_path("my data");  // A script may change directory after building its net.
  EXPECT_EQ(NextLabels(net), Labels({0, 1}));
}

TEST(Hdf5Data, ReadsNothingBeforeTheFirstPass) {
  const Samples samples;
  const auto net = MakeNet(DataLayer(kLayerInOrder));
  std::filesystem::remove("my data/ten rows.h5");
  EXPECT_THAT(ErrorOf([&] { net->Forward(); }), Mentions({"layer \"samples\"", "list.txt:1", "ten rows.h5: no such"}));
}

TEST(Hdf5Data, NamesTheBadSetting) {
  const Samples samples;
  const auto error = [](const std::string& settings) { return ErrorOf([&] { MakeNet(DataLayer(settings)); }); };
  EXPECT_THAT(error("batch_size: 1"), Mentions({"net.prototxt:2: layer \"samples\"", "source is missing"}));
  EXPECT_THAT(error("source: 'a' batch_size: 0"), Mentions({"net.prototxt:2:", "batch_size is 0"}));
  EXPECT_THAT(error("source: 'a.txt' batch_size: 1"), Mentions({"layer \"samples\"", "a.txt: no such file"}));
  EXPECT_THAT(error(Text(kLayerInOrder, "}\ntransform_param { scale: 2")),
              Mentions({"net.prototxt:3:", "transform_param"}));
}

}  // namespace
}  // namespace framework::test

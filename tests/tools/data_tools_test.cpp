// The converters, compute_image_mean, extract_features and the upgraders.
#include <google/protobuf/text_format.h>

#include <csignal>
#include <set>

#include "framework/image.hpp"
#include "framework/io/database/database.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/process.hpp"
#include "tests/support/zoo.hpp"

namespace framework::test {
namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::Not;

std::map<std::string, caffe::Datum> Datums(const fs::path& path) {
  std::map<std::string, caffe::Datum> datums;
  const auto database = Database::Open(path);
  while (const auto record = database->Next()) {
    EXPECT_TRUE(datums[std::string(record->key())].ParseFromString(std::string(record->value())));
  }
  return datums;
}

std::string OneLine(const caffe::Datum& datum) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  EXPECT_TRUE(printer.PrintToString(datum, &text));
  return text.substr(0, text.size() - 1);  // This drops the last space.
}

std::set<fs::path> Listing() { return {fs::recursive_directory_iterator("."), {}}; }

// Returns an IDX file. Every size in `shape` has to be below 128.
std::string Idx(const std::vector<char>& shape, const std::string& values) {
  std::string bytes = {0, 0, 8, static_cast<char>(shape.size())};
  for (const char size : shape) bytes += {0, 0, 0, size};
  return bytes + values;
}

class DataTools : public testing::Test {
 protected:
  DataTools() {
    WriteFile("root/a.png", EncodeImage({3, 1, 2, {'a', 'b', 'c', 'd', 'e', 'f'}}, ImageFormat::kPng));
    WriteFile("root/b c.bmp", EncodeImage({3, 1, 2, {'c', 'd', 'e', 'f', 'g', 'h'}}, ImageFormat::kBmp));
    WriteFile("root/tall.png", EncodeImage({1, 2, 1, {1, 2}}, ImageFormat::kPng));
    WriteFile("list.txt", "a.png 4\r\nb c.bmp 5\r\n");
  }

  static std::string Succeed(const std::string& command) {
    const Outcome outcome = RunTool(command);
    EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.err;
    return outcome.err;
  }

  // Checks that a command fails without adding or removing a file, and returns its error output.
  static std::string Failure(const std::string& command) {
    const std::set<fs::path> before = Listing();
    const Outcome outcome = RunTool(command);
    EXPECT_EQ(outcome.status, 1) << command << '\n' << outcome.err;
    EXPECT_EQ(Listing(), before) << command;
    return outcome.err;
  }

 private:
  ScratchDir dir_;
};

TEST_F(DataTools, EachIsAProgramAndACommandWithHelp) {
  for (const std::string tool : {"convert_imageset", "compute_image_mean", "extract_features", "convert_mnist_data",
                                 "convert_mnist_siamese_data", "convert_cifar_data", "upgrade_net_proto_text",
                                 "upgrade_net_proto_binary", "upgrade_solver_proto_text"}) {
    EXPECT_THAT(RunTool("caffe " + tool + " --help").out, HasSubstr("Usage: caffe " + tool));
    EXPECT_THAT(Failure(tool), HasSubstr("the usage is: " + tool));
  }
  EXPECT_THAT(Failure("compute_image_mean a b c"), HasSubstr("\"c\" is one too many"));
  EXPECT_THAT(RunTool("../examples/mnist/convert_mnist_data.bin -h").out, HasSubstr("IMAGES LABELS DB"));
}

TEST_F(DataTools, ConvertImagesetStoresPlanesUnderCaffesKeys) {
  Succeed("convert_imageset root/ list.txt lmdb");
  Succeed("caffe convert_imageset root list.txt new/leveldb --backend leveldb --check_size");
  EXPECT_TRUE(fs::exists("lmdb/data.mdb") && fs::exists("new/leveldb/CURRENT"));
  for (const char* path : {"lmdb", "new/leveldb"}) {
    const auto datums = Datums(path);
    ASSERT_THAT(datums, ElementsAre(Key("00000000_a.png"), Key("00000001_b c.bmp")));
    EXPECT_EQ(OneLine(datums.begin()->second), R"(channels: 3 height: 1 width: 2 data: "adbecf" label: 4)");
  }
  Succeed("convert_imageset --gray --resize_height=2 --resize_width=2 root/ list.txt small");
  EXPECT_EQ(OneLine(Datums("small").begin()->second), R"(channels: 1 height: 2 width: 2 data: "bebe" label: 4)");
}

TEST_F(DataTools, ConvertImagesetEncodesOnlyWhatItMust) {
  const auto first = [](const std::string& flags) {
    fs::remove_all("db");
    Succeed("convert_imageset " + flags + " root/ list.txt db");
    const caffe::Datum datum = Datums("db").begin()->second;
    EXPECT_TRUE(datum.encoded());
    return datum.data();
  };
  WriteFile("root/a.png", ReadFile("root/a.png") + "a trailer");
  EXPECT_EQ(first("--encoded"), ReadFile("root/a.png"));
  EXPECT_EQ(ImageFormatOfContent(first("--encode_type jpg")), ImageFormat::kJpeg);
  Image image;
  DecodeImage(first("--encoded --gray"), Colour::kAsStored, image);
  EXPECT_THAT(image.values, ElementsAre('b', 'e'));
}

TEST_F(DataTools, ConvertImagesetShufflesAllListsAlike) {
  std::string list;
  for (int i = 0; i < 50; ++i) list += Text("a.png ", i, '\n');
  WriteFile("list.txt", list);
  const auto labels = [](const std::string& path) {
    Succeed("convert_imageset --shuffle root/ list.txt " + path);
    std::vector<int> found;
    for (const auto& [key, datum] : Datums(path)) found.push_back(datum.label());
    return found;
  };
  const std::vector<int> first = labels("first");
  EXPECT_FALSE(std::ranges::is_sorted(first));
  EXPECT_EQ(std::set(first.begin(), first.end()).size(), 50);
  EXPECT_EQ(labels("second"), first);
}

TEST_F(DataTools, ConvertImagesetFailsWithoutATrace) {
  WriteFile("list.txt", "a.png 1\ngone.png 2\ntall.png 3\n");
  EXPECT_THAT(Failure("convert_imageset root/ list.txt db"), Mentions({"list.txt:2", "gone.png", "--skip_unreadable"}));
  const std::string skipping = "convert_imageset --skip_unreadable ";
  EXPECT_THAT(Failure(skipping + "--check_size root/ list.txt db"), Mentions({"list.txt:3", "3 x 2 x 1", "3 x 1 x 2"}));
  EXPECT_THAT(Failure(skipping + "elsewhere/ list.txt db"), HasSubstr("none of its images"));
  EXPECT_THAT(Failure(skipping + "root/ list.txt root"), HasSubstr("exists already"));
  EXPECT_THAT(Failure(skipping + "--resize_width 4 root/ list.txt db"), HasSubstr("--resize_height is 0"));
  EXPECT_THAT(Failure(skipping + "--backend sql root/ list.txt db"), HasSubstr("\"sql\""));
  EXPECT_THAT(Failure(skipping + "--encode_type gif root/ list.txt db"), HasSubstr("\"gif\""));
  EXPECT_THAT(Succeed(skipping + "root/ list.txt db"), HasSubstr("Skipped 1 of 3"));
  EXPECT_THAT(Datums("db"), ElementsAre(Key("00000000_a.png"), Key("00000002_tall.png")));
}

TEST_F(DataTools, ComputeImageMeanAveragesRawAndEncodedImages) {
  for (const std::string flag : {"encoded", "noencoded"}) {
    Succeed(Text("convert_imageset --backend leveldb --", flag, " root/ list.txt ", flag));
    EXPECT_THAT(Succeed("compute_image_mean " + flag + " mean"), HasSubstr("mean_value channel [2]: 101.5"));
    caffe::BlobProto mean;
    ASSERT_TRUE(mean.ParseFromString(ReadFile("mean")));
    EXPECT_THAT((Shape{mean.num(), mean.channels(), mean.height(), mean.width()}), ElementsAre(1, 3, 1, 2));
    EXPECT_THAT(mean.data(), ElementsAre('b', 'e', 'c', 'f', 'd', 'g'));
  }
  WriteFile("list.txt", "a.png 1\ntall.png 3\n");
  Succeed("convert_imageset root/ list.txt mixed");
  const std::string before = ReadFile("mean");
  EXPECT_THAT(Failure("compute_image_mean mixed mean"), Mentions({"00000001_tall.png", "3 x 2 x 1"}));
  EXPECT_EQ(ReadFile("mean"), before);
  EXPECT_THAT(Failure("compute_image_mean mixed mixed/data.mdb"), HasSubstr("the database itself"));
}

class ExtractFeatures : public DataTools {
 protected:
  ExtractFeatures() {
    WriteFile("net.prototxt", R"(
      layer { name: "data" type: "ImageData" top: "x" top: "label"
              image_data_param { source: "list.txt" root_folder: "root/" batch_size: 3 } }
      layer { name: "sum" type: "InnerProduct" bottom: "x" top: "sum" inner_product_param { num_output: 2 } })");
    const auto net = MakeNet(ReadFile("net.prototxt"));
    SetValues(Parameter(*net, "sum/0"), Filled({2, 6}, 1));
    net->SaveWeights("net.caffemodel");
  }

  static constexpr char kTool[] = "extract_features net.caffemodel net.prototxt ";
};

TEST_F(ExtractFeatures, StoresEachItemOfEachBlob) {
  Succeed(Text(kTool, "x,sum images,sums 2 lmdb CPU"));
  const auto sums = Datums("sums");
  ASSERT_EQ(sums.size(), 6);
  EXPECT_THAT(sums.at("0000000004").float_data(), ElementsAre(597, 597));
  EXPECT_THAT(sums.at("0000000005").float_data(), ElementsAre(609, 609));
  EXPECT_THAT(OneLine(Datums("images").at("0000000000")),
              HasSubstr("channels: 3 height: 1 width: 2 label: 0 float_data: 97 float_data: 100"));
  EXPECT_THAT(Failure(Text(kTool, "summ new 1 lmdb")), HasSubstr("did you mean \"sum\""));
  EXPECT_THAT(Failure(Text(kTool, "x,sum new,sums 1 lmdb")), HasSubstr("sums: exists already"));
  EXPECT_THAT(Failure(Text(kTool, "x,sum new,new/ 1 lmdb")), HasSubstr("named twice"));
  EXPECT_THAT(Failure(Text(kTool, "x,sum new 1 lmdb")), HasSubstr("2 blobs and 1 databases"));
  EXPECT_THAT(Failure(Text(kTool, "x new many lmdb")), HasSubstr("\"many\""));
  EXPECT_THAT(Failure(Text(kTool, "x new 1 lmdb GPU 63")), HasSubstr("GPU 63"));
}

TEST_F(ExtractFeatures, ShowsProgressAndCleansUpAfterCtrlC) {
  const std::set<fs::path> before = Listing();
  Process process(Text(kTool, "sum sums 100000000 leveldb CPU"), {.environment = {"TERM=xterm"}, .terminal = true});
  process.WaitFor(" left");
  process.Signal(SIGINT);
  const Outcome outcome = process.Finish();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, Mentions({"Extracting [", "interrupted"}));
  EXPECT_EQ(Listing(), before);
}

TEST_F(DataTools, ConvertsMnist) {
  WriteFile("images", Idx({3, 1, 2}, "aabbcc"));
  WriteFile("labels", Idx({3}, "\x07\x08\x09"));
  Succeed("convert_mnist_data images labels db --backend=lmdb");
  EXPECT_EQ(OneLine(Datums("db").at("00000002")), R"(channels: 1 height: 1 width: 2 data: "cc" label: 9)");
  EXPECT_THAT(Failure("convert_mnist_data labels images new"), Mentions({"labels: is not an IDX", "swapped"}));
  WriteFile("labels", Idx({2}, "\x07\x08"));
  EXPECT_THAT(Failure("convert_mnist_data images labels new"), Mentions({"3 images", "2 labels"}));
  WriteFile("images", Idx({3, 1, 2}, "aabbc"));
  EXPECT_THAT(Failure("convert_mnist_data images labels new"), Mentions({"3 x 1 x 2", "5 values"}));
  WriteFile("images", "\x1F\x8B\x08\x08");  // A gzip file starts with these bytes.
  EXPECT_THAT(Failure("convert_mnist_data images labels new"), HasSubstr("truncated"));
}

TEST_F(DataTools, PairsDigitsForASiameseNet) {
  const std::string digits = "010101010101010101010101010101";
  WriteFile("images", Idx({30, 1, 1}, digits));
  WriteFile("labels", Idx({30}, digits));
  Succeed("convert_mnist_siamese_data images labels db");
  std::set<std::string> pairs;
  for (const auto& [key, datum] : Datums("db"))
    pairs.insert(Text(datum.channels(), ' ', datum.data(), ' ', datum.label()));
  EXPECT_THAT(pairs, ElementsAre("2 00 1", "2 01 0", "2 10 0", "2 11 1"));
}

TEST_F(DataTools, ConvertsBothOfCifarOrNeither) {
  const auto record = [](char label) { return label + std::string(3072, static_cast<char>('a' + label)); };
  for (char i = 1; i <= 5; ++i) WriteFile(Text("in/data_batch_", int{i}, ".bin"), record(i) + record(9));
  WriteFile("in/test_batch.bin", record(1).substr(1));
  EXPECT_THAT(Failure("convert_cifar_data in . lmdb"), Mentions({"test_batch.bin", "3072 bytes"}));
  WriteFile("in/test_batch.bin", record(37));
  EXPECT_THAT(Failure("convert_cifar_data in . lmdb"), HasSubstr("label 37"));
  WriteFile("in/test_batch.bin", record(0));
  Succeed("convert_cifar_data in . lmdb");
  const caffe::Datum datum = Datums("cifar10_train_lmdb").at("00008");
  EXPECT_EQ(datum.label(), 5);
  EXPECT_THAT(datum.data(), Each('f'));
  EXPECT_THAT(Datums("cifar10_test_lmdb"), ElementsAre(Key("00000")));
}

TEST_F(DataTools, UpgradesTextInPlace) {
  WriteFile("net", "input: 'x' input_dim: [1, 2, 3, 4] layers { name: 'süß' type: RELU bottom: 'x' top: 'y' }");
  WriteFile("solver", "net: 'net' solver_type: ADAM");
  EXPECT_THAT(Failure("upgrade_net_proto_text solver net"), HasSubstr("is a solver"));
  Succeed("upgrade_net_proto_text net net");
  Succeed("upgrade_solver_proto_text solver solver");
  EXPECT_THAT(ReadFile("net"), Mentions({"type: \"Input\"", "type: \"ReLU\"", "süß"}));
  EXPECT_THAT(ReadFile("net"), Not(HasSubstr("layers")));
  EXPECT_EQ(ReadFile("solver"), "net: \"net\"\ntype: \"Adam\"\n");
}

TEST_F(DataTools, UpgradesWeightsWithoutChangingThem) {
  const fs::path cases = SourceDir() / "tests/conformance/caffe/formats/weights";
  for (const std::string version : {"v0", "v1"}) {
    WriteFile("old", ReadFile(cases / (version + ".caffemodel")));
    Succeed("upgrade_net_proto_binary old new");
    caffe::NetParameter upgraded;
    ASSERT_TRUE(upgraded.ParseFromString(ReadFile("new")));
    EXPECT_EQ(upgraded.layers_size(), 0);
    const auto weights = [&](const char* file) {
      const auto net = MakeNet(ReadFile(cases / (version + ".prototxt")));
      net->LoadWeights(file);
      return ParameterValues(*net);
    };
    EXPECT_EQ(weights("new"), weights("old"));
  }
  EXPECT_THAT(Failure("upgrade_net_proto_binary list.txt out"), HasSubstr("text file"));
}

// The published solver runs 10,000 iterations, but this test stops it after 100.
TEST_F(DataTools, ZooLeNetTrainsFromFashionMnist) {
  const std::optional<fs::path> zoo = ZooPathOrSkip("caffe/bvlc/examples/mnist");
  if (!zoo) return;
  const fs::path data = "/usr/share/datasets/fashion-mnist";
  if (!fs::exists(data)) GTEST_SKIP() << "the package dataset-fashion-mnist is not installed";
  for (const char* file : {"lenet_solver.prototxt", "lenet_train_test.prototxt"}) {
    WriteFile(fs::path("examples/mnist") / file, ReadFile(*zoo / file));
  }
  for (const auto& [set, name] : {std::pair("train", "train"), std::pair("t10k", "test")}) {
    Succeed(Text("convert_mnist_data ", data / set, "-images-idx3-ubyte.gz ", data / set,
                 "-labels-idx1-ubyte.gz examples/mnist/mnist_", name, "_lmdb"));
  }
  Process training("caffe train --solver examples/mnist/lenet_solver.prototxt --cpu");
  training.WaitFor("Iteration 100 (");
  training.Signal(SIGINT);
  const Outcome outcome = training.Finish();
  EXPECT_EQ(outcome.status, 0);
  const std::string_view loss = ", loss = ";
  EXPECT_LT(std::stod(outcome.err.substr(outcome.err.rfind(loss) + loss.size())), 1.3);  // Guessing gives 2.3.
}

}  // namespace
}  // namespace framework::test

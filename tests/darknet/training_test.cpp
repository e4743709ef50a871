// Darknet's data sets, their augmentation, and the commands that use them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <functional>
#include <numeric>
#include <ranges>
#include <regex>
#include <set>
#include <string>

#include "framework/box.hpp"
#include "framework/families/darknet/data/recolour.hpp"
#include "framework/families/darknet/weights_file.hpp"
#include "framework/image.hpp"
#include "tests/support/files.hpp"
#include "tests/support/layers.hpp"
#include "tests/support/log_capture.hpp"
#include "tests/support/process.hpp"

namespace framework::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kImages = 16;

// A data set of 48 x 32 images, each with a red 12 x 12 square in a different place. The green value of an image's
// background is ten times the image's number.
class Squares : public ScratchDir {
 public:
  Squares() {
    std::string list;
    for (int i = 0; i < kImages; ++i) {
      const int left = 2 + i % 4 * 10;
      const int top = 1 + i / 4 * 6;
      Image image;
      image.Reshape(3, 32, 48);
      for (int y = 0; y < 32; ++y) {
        for (int x = 0; x < 48; ++x) {
          const bool inside = x >= left && x < left + 12 && y >= top && y < top + 12;
          std::ranges::copy(inside ? std::array{0, 0, 255} : std::array{0, 10 * i, 0}, image.row(y) + 3 * x);
        }
      }
      WriteFile(Text("JPEGImages/", i, ".png"), EncodeImage(image, ImageFormat::kPng));
      WriteFile(Text("labels/", i, ".txt"), Text("0 ", (left + 6) / 48., ' ', (top + 6) / 32., " 0.25 0.375\r\n"));
      list += Text("JPEGImages/", i, ".png\r\n");
    }
    WriteFile("train.txt", list);
    WriteFile("obj.names", "red \"square\"\n");
    WriteFile("obj.data", "classes = 1\ntrain = train.txt\nnames = obj.names\nbackup = my weights/\n");
    WriteCfg("max_batches=20");
  }

  static void WriteCfg(const std::string& keys,
                       const std::string& sizes = "batch=8\nsubdivisions=2\nwidth=32\nheight=32") {
    const auto halving = [](int filters) {
      return Text("[conv]\nfilters=", filters, "\nsize=3\nstride=2\npad=1\nbatch_normalize=1\nactivation=leaky\n");
    };
    WriteFile("net.cfg", Text("[net]\n", keys, '\n', sizes, "\nchannels=3\n", "learning_rate=0.02\nburn_in=10\n",
                              halving(8), halving(8), halving(16),
                              "[conv]\nfilters=6\nactivation=linear\n[yolo]\nclasses=1\nanchors=8,12\njitter=.1\n"));
  }
};

std::unique_ptr<Net> DataNet(const std::string& fields, std::uint64_t seed = 1) {
  return MakeNet(
      LayerText(Text(R"(type: "DarknetData" darknet_data_param { source: "train.txt" classes: 1 )", fields, '}'), {},
                {"data", "label"}),
      {.seed = seed});
}

float At(const Blob& data, int image, int channel, int y, int x) {
  return data.cpu_data()[((image * data.channels() + channel) * data.height() + y) * data.width() + x];
}

// Counts the pixels that are red but in no box, or in a box but not red, and more than two pixels from its edge. A box
// under one pixel thick is dropped, so only red that is three pixels thick has to be in a box.
int MisplacedPixels(const Net& net, int image) {
  const Blob& data = net.blob("data");
  const std::span<const float> rows = net.blob("label").values().subspan(image * net.blob("label").count(1));
  int misplaced = 0;
  for (int y = 0; y < data.height(); ++y) {
    for (int x = 0; x < data.width(); ++x) {
      float depth = -100;
      for (const float* row = rows.data(); row[0] != 0; row += 5) {
        const detection::Box box =
            detection::Scaled(detection::Box::Around(row[0], row[1], row[2], row[3]), data.width(), data.height());
        depth = std::max(depth, std::min({x + 0.5F - box.x1, box.x2 - x - 0.5F, y + 0.5F - box.y1, box.y2 - y - 0.5F}));
      }
      const bool on_rim = std::min<std::int64_t>({x, y, data.width() - 1 - x, data.height() - 1 - y}) < 2;
      if (on_rim || std::abs(depth) <= 2) continue;
      const auto is_red = [&](int down, int across) { return At(data, image, 0, y + down, x + across) > 0.5F; };
      const bool is_thick_red = is_red(0, 0) && is_red(-1, 0) && is_red(1, 0) && is_red(0, -1) && is_red(0, 1);
      if (depth > 0 ? !is_red(0, 0) : is_thick_red) ++misplaced;
    }
  }
  return misplaced;
}

TEST_ON_DEVICES(DarknetData, MovesBoxesWithTheirPixels) {
  const Squares squares;
  for (const char* fields : {"jitter: 0.3 resize: 1.5", "letter_box: true", "mosaic: true mosaic_bound: true"}) {
    for (std::uint64_t seed = 1; seed <= 20; ++seed) {
      const auto net = DataNet(Text("batch_size: 16 height: 48 width: 40 max_boxes: 5 ", fields), seed);
      net->Forward();
      int misplaced = 0;
      for (int image = 0; image < 16; ++image) misplaced += MisplacedPixels(*net, image);
      EXPECT_EQ(misplaced, 0) << fields << ", seed " << seed;
      EXPECT_GE(std::ranges::count_if(net->blob("label").values(), [](float value) { return value > 0; }), 4 * 8);
    }
  }
}

TEST(DarknetData, MixesBlursAndAddsNoiseToItsShareOfTheImages) {
  const Squares squares;
  WriteFile("train.txt", "JPEGImages/5.png");
  // The square covers the columns 12 to 23 and the rows 7 to 18.
  const auto count = [](const char* fields, const std::function<bool(const Net&, int)>& holds) {
    const auto net = DataNet(Text("batch_size: 120 height: 32 width: 48 jitter: 0 flip: false max_boxes: 2 ", fields));
    net->Forward();
    return std::ranges::count_if(std::views::iota(0, 120), [&](int image) { return holds(*net, image); });
  };
  const auto has_halo = [](const Net& net, int image) { return At(net.blob("data"), image, 0, 12, 10) > 0.1F; };
  const auto is_sharp = [](const Net& net, int image) { return At(net.blob("data"), image, 0, 12, 12) > 0.99F; };
  const auto has_blue = [](const Net& net, int image) {
    return std::ranges::max(net.blob("data").values().subspan((3 * image + 2) * 32 * 48, 48)) > 0.05F;
  };
  const auto has_two_boxes = [](const Net& net, int image) { return net.blob("label").values()[10 * image + 5] > 0; };
  EXPECT_EQ(count("", has_halo) + count("", has_blue) + count("", has_two_boxes), 0);
  EXPECT_NEAR(count("blur: 1", has_halo), 80, 16);
  EXPECT_EQ(count("blur: 1", is_sharp), 120);
  EXPECT_NEAR(count("gaussian_noise: 30", has_blue), 60, 17);
  EXPECT_NEAR(count("mixup: true", has_two_boxes), 60, 17);
}

// The red and green images are of one class each, so an input's mean colour has to be its target.
TEST_ON_DEVICES(DarknetClassifierData, MixesTargetsAsItMixesPixels) {
  const ScratchDir scratch;
  for (const auto& [name, channel] : {std::pair{"red_or_green/red.png", 2}, {"red_or_green/green.png", 1}}) {
    Image image{3, 40, 60, std::vector<std::uint8_t>(3 * 40 * 60)};
    for (std::size_t i = channel; i < image.values.size(); i += 3) image.values[i] = 255;
    WriteImage(name, image);
  }
  WriteFile("train.txt", "red_or_green/red.png\nred_or_green/green.png\n");
  WriteFile("labels.txt", "red\ngreen\n");
  for (const char* fields : {"mixup: true", "cutmix: true", "mosaic: true label_smooth_eps: 0.001"}) {
    const auto net =
        MakeNet(LayerText(Text(R"(type: "DarknetClassifierData" darknet_classifier_data_param { source: "train.txt"
        labels: "labels.txt" batch_size: 40 height: 10 width: 10 min_crop: 11 max_crop: 30 )",
                               fields, '}'),
                          {}, {"data", "label"}),
                {.seed = 1});
    net->Forward();
    const std::span<const float> targets = net->blob("label").values();
    for (int i = 0; i < 2 * 40; ++i) {
      const std::span<const float> plane = net->blob("data").values().subspan((i / 2 * 3 + i % 2) * 100, 100);
      EXPECT_NEAR(std::accumulate(plane.begin(), plane.end(), 0.0) / 100, targets[i], 0.01) << fields;
    }
    EXPECT_GT(std::ranges::count_if(targets, [](float target) { return target > 0.05F && target < 0.95F; }), 8);
  }
}

TEST(DarknetData, LetterboxesOnTheMeanColour) {
  const Squares squares;
  WriteFile("train.txt", "JPEGImages/0.png");
  const auto net = DataNet("batch_size: 1 height: 48 width: 48 jitter: 0 flip: false letter_box: true max_boxes: 1");
  net->Forward();
  EXPECT_THAT(Values(net->blob("label")), Near({8 / 48.F, 15 / 48.F, 0.25, 0.25, 0}));
  EXPECT_NEAR(At(net->blob("data"), 0, 0, 0, 0), 144. / (48 * 32), 0.003);
}

TEST(DarknetData, ChangesColoursInHsv) {
  const auto recoloured = [](darknet::ColourChange change) {
    struct {
      darknet::Tiling tiling;
      std::uint8_t bgr[3];
    } const item{{1, 1, {change}}, {51, 102, 204}};
    Tensor rgb = Filled({3}, 0);
    darknet::Recolour{reinterpret_cast<const std::uint8_t*>(&item), 0, 3, 1, 1, rgb.values.data()}(0);
    return rgb;
  };
  EXPECT_THAT(recoloured({}), Near({0.8, 0.4, 0.2}));
  EXPECT_THAT(recoloured({.hue = 1 / 3.F}), Near({0.2, 0.8, 0.4}));
  EXPECT_THAT(recoloured({.hue = -1 / 3.F}), Near({0.4, 0.2, 0.8}));
  EXPECT_THAT(recoloured({.saturation = 0.5}), Near({0.8, 0.6, 0.5}));
  EXPECT_THAT(recoloured({.exposure = 2}), Near({1, 0.8, 0.4}));
}

TEST(DarknetData, ServesClipsTimeMajorAcrossPasses) {
  const Squares squares;
  const auto net = DataNet(R"(batch_size: 6 height: 32 width: 48 jitter: 0 track: true time_steps: 3 subdivisions: 4
                              augment_speed: 3 clips { sequential_subdivisions: 2 })");
  std::set<int> steps;
  for (int clip = 0; clip < 12; ++clip) {
    std::vector<int> frames;
    for (int pass = 0; pass < 2; ++pass) {
      net->Forward();
      for (int row = 0; row < 6; ++row) frames.push_back(std::lround(At(net->blob("data"), row, 1, 0, 0) * 25.5F));
    }
    const int step = (frames[2] - frames[0] + kImages) % kImages;
    for (int row = 0; row < 12; ++row) EXPECT_EQ(frames[row], (frames[row % 2] + row / 2 * step) % kImages);
    steps.insert(step);
  }
  EXPECT_THAT(steps, ElementsAre(1, 2, 3));
}

TEST_ON_DEVICES(DarknetData, ChangesSizeEveryTenIterations) {
  const Squares squares;
  const auto net = DataNet("batch_size: 1 height: 40 width: 80 random: 1.4 resize_step: 8 max_batches: 200");
  std::vector<Shape> shapes;
  for (int iteration = 0; iteration < 101; ++iteration) {
    net->Forward();
    shapes.push_back(net->blob("data").shape());
    EXPECT_EQ(shapes.back(), shapes[iteration / 10 * 10]);
  }
  EXPECT_THAT(shapes.front(), ElementsAre(1, 3, 64, 120));
  EXPECT_EQ(shapes.back(), shapes.front());
  EXPECT_GT(std::set(shapes.begin(), shapes.end()).size(), 4);
}

TEST(DarknetData, SaysWhatIsWrongWithItsFiles) {
  const Squares squares;
  const auto open = [] { DataNet("batch_size: 1 height: 8 width: 8"); };
  WriteFile("labels/3.txt", "0 0.5 0.5 0.1 0.1\n0 0,5 0,5 0,1 0,1\n");
  EXPECT_THAT(ErrorOf(open), HasSubstr("labels/3.txt:2: this line is not"));
  WriteFile("labels/3.txt", "0 120 80 30 30\n");
  EXPECT_THAT(ErrorOf(open), HasSubstr("labels/3.txt:1: this box seems to be in pixels"));

  WriteFile("labels/3.txt", "1 0.5 0.5 0.1 0.1\n");
  EXPECT_THAT(ErrorOf(open), HasSubstr("labels/3.txt:1: the class is 1"));

  const LogCapture log;
  WriteFile("labels/3.txt", "");
  WriteFile("labels/4.txt", "");
  std::filesystem::remove("labels/5.txt");
  open();
  EXPECT_THAT(log.Lines("the first is"), ElementsAre(Mentions({"1 image without", "5.png"})));
  std::filesystem::remove_all("labels");
  EXPECT_THAT(ErrorOf(open), HasSubstr("none of its images has a label file"));
  std::filesystem::remove("JPEGImages/1.png");
  EXPECT_THAT(ErrorOf(open), HasSubstr("train.txt:2: \"JPEGImages/1.png\" is neither"));
}

Outcome Darknet(const std::string& line, int status = 0) {
  Outcome outcome = RunTool(Text("caffe darknet ", line, CurrentDevice() == Device::kGpu ? " -gpus 0" : " -nogpu"));
  EXPECT_EQ(outcome.status, status) << line << '\n' << outcome.err;
  return outcome;
}

double LastMap(const std::string& out) { return std::stod(out.substr(out.rfind("mAP@0.50) = ") + 12)); }

TEST_ON_DEVICES(DarknetCommand, TrainsScoresAndDetects) {
  const Squares squares;
  Squares::WriteCfg("max_batches=400\npolicy=steps\nsteps=300\nscales=.1");
  const Outcome trained = Darknet("detector train obj.data net.cfg -map -dont_show -random_seed 1");
  EXPECT_THAT(trained.out,
              ContainsRegex(" 400: [0-9.]+, [0-9.]+ avg loss, 0.002000 rate, [0-9.]+ seconds, 3200 images"));
  EXPECT_GT(LastMap(trained.out), 0.9);
  EXPECT_TRUE(std::filesystem::exists("my weights/net_best.weights"));
  std::filesystem::rename("my weights/net_final.weights", "net.weights");
  EXPECT_EQ(darknet::ReadWeightsFile("net.weights").seen, 3200);

  const Outcome scored = Darknet("detector map obj.data net.cfg net.weights");
  EXPECT_NEAR(LastMap(scored.out), LastMap(trained.out), 0.01);
  EXPECT_THAT(
      Darknet("detector test obj.data net.cfg net.weights JPEGImages/5.png -ext_output -out r.json -thresh 0.5").out,
      ContainsRegex("red \"square\": [0-9]+%\t.left_x: +1[0-4] +top_y: +[5-9] +width: +1[0-4] "));
  EXPECT_THAT(ReadFile("r.json"), HasSubstr(R"("name":"red \"square\"", "relative_coordinates":{"center_x":0.3)"));
  EXPECT_TRUE(std::filesystem::exists("predictions.jpg"));

  EXPECT_EQ(RunTool("caffe convert --model net.cfg --weights net.weights").status, 0);
  EXPECT_EQ(Darknet("detector map obj.data net.prototxt net.caffemodel").out, scored.out);
  EXPECT_THAT(RunTool("caffe convert --model net.cfg").err, HasSubstr("net.prototxt exists"));
  EXPECT_EQ(RunTool("caffe convert --model net.prototxt --weights net.caffemodel back.weights").status, 0);
  EXPECT_TRUE(ReadFile("back.weights") == ReadFile("net.weights"));
}

TEST(DarknetCommand, ResumesWhereTheWeightsLeftOff) {
  const Squares squares;
  Darknet("detector train obj.data net.cfg");
  std::filesystem::rename("my weights/net_last.weights", "net.weights");
  EXPECT_THAT(Darknet("detector train obj.data net.cfg net.weights", 1).err, Mentions({"for 20 iterations", "-clear"}));
  EXPECT_THAT(Darknet("detector train obj.data net.cfg net.weights -clear").out, testing::StartsWith(" 1: "));
  Squares::WriteCfg("max_batches=22");
  EXPECT_THAT(Darknet("detector train obj.data net.cfg net.weights").out, testing::StartsWith(" 21: "));

  Darknet("partial net.cfg net.weights net.conv.1 1");
  EXPECT_EQ(std::filesystem::file_size("net.conv.1"), 20 + 4 * (4 * 8 + 8 * 27));
  EXPECT_THAT(Darknet("detector train obj.data net.cfg net.conv.1").out, testing::StartsWith(" 1: "));
  EXPECT_THAT(Darknet("detector map obj.data net.cfg net.conv.1", 1).err,
              Mentions({"layer_1", "no weights for it in \"net.conv.1\""}));
}

TEST(DarknetCommand, DetectCarriesStateThroughEachFolder) {
  const Squares squares;
  const std::filesystem::path stem = SourceDir() / "tests/conformance/darknet/lstm/mini_pan_lstm_inference";
  for (const char* extension : {".cfg", ".weights"})
    WriteFile(Text("lstm", extension), ReadFile(Text(stem, extension)));
  for (const char* frame : {"a/1.png", "a/2.png", "b/1.png"}) WriteFile(frame, ReadFile("JPEGImages/0.png"));
  const std::string command = "caffe detect --cpu --model lstm.cfg --weights lstm.weights --threshold 0.1 a b";
  const std::string out = RunTool(command).out;
  const auto best_of = [&](const char* frame) {
    const std::size_t start = out.find("label", out.find(frame));
    return out.substr(start, out.find('\n', start) - start);
  };
  EXPECT_NE(best_of("a/1.png"), best_of("a/2.png"));
  EXPECT_EQ(best_of("a/1.png"), best_of("b/1.png"));
  EXPECT_THAT(RunTool(command + " --scale 1/255").err, HasSubstr("leave out the mean and the scale"));
}

TEST(DarknetCommand, SavesWhenInterrupted) {
  const Squares squares;
  Squares::WriteCfg("max_batches=9000");
  Process process("caffe darknet detector train obj.data net.cfg -nogpu -map");
  process.WaitFor("net_best.weights");
  process.Signal(SIGINT);
  EXPECT_EQ(process.Finish().status, 0);
  EXPECT_GE(darknet::ReadWeightsFile("my weights/net_last.weights").seen, 800);
}

TEST_ON_GPU(DarknetCommand, SaysWhichSubdivisionsFit) {
  const Squares squares;
  Squares::WriteCfg("max_batches=2", "batch=64\nsubdivisions=1\nwidth=512\nheight=512");
  const std::string error = Darknet("detector train obj.data net.cfg --memory_limit 400MB", 1).err;
  EXPECT_THAT(error, ContainsRegex("net.cfg:4: .net. subdivisions=1 does not fit: .*; subdivisions=[0-9]+ fits"));
}

TEST(DarknetCommand, ExplainsWrongCommandLines) {
  const Squares squares;
  EXPECT_THAT(Darknet("detector draw obj.data", 1).err,
              Mentions({"\"detector draw\" is not supported", "detector map"}));
  EXPECT_THAT(Darknet("detector map obj.data net.cfg", 1).err, HasSubstr("too few arguments"));
  EXPECT_THAT(Darknet("detector train net.cfg obj.data", 1).err, HasSubstr("net.cfg: is a cfg, not a .data file"));
  EXPECT_THAT(Darknet("detector train obj.data net.cfg -thresh 25", 1).err, HasSubstr("-thresh is 25"));
  Squares::WriteCfg("max_batches=20");
  WriteFile("net.cfg",
            std::regex_replace(ReadFile("net.cfg"), std::regex("learning_rate=[0-9.]*"), "learning_rate=1e9"));
  EXPECT_THAT(Darknet("detector train obj.data net.cfg", 1).err, Mentions({"net.cfg:8", "lower the learning rate"}));
  WriteFile("obj.data", "classes=2\ntrain=train.txt");
  EXPECT_THAT(Darknet("detector train obj.data net.cfg", 1).err,
              HasSubstr("obj.data:1: classes=2 differs from classes=1"));
}

}  // namespace
}  // namespace framework::test

// From annotation files to a database, through augmentation and training, to drawn boxes.
#include <set>

#include "framework/families/detection/data/annotated_datum.hpp"
#include "framework/families/detection/data/distortion.hpp"
#include "framework/families/detection/report.hpp"
#include "framework/io/database/datum.hpp"
#include "framework/io/database/writer.hpp"
#include "tests/support/files.hpp"
#include "tests/support/layers.hpp"
#include "tests/support/log_capture.hpp"
#include "tests/support/process.hpp"

namespace framework::test {
namespace {

using detection::Box;
using detection::Clamped;
using detection::Detection;
using detection::Distort;
using detection::DrawDetections;
using detection::EnclosingBox;
using detection::GroundTruth;
using detection::JsonLine;
using detection::kWholeImage;
using detection::ReadGroundTruth;
using detection::RelativeTo;
using detection::SerializeAnnotatedDatum;

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Returns a black image with one white region.
Image ImageWith(const Region& region, int height = 20, int width = 40) {
  Image image{3, height, width, std::vector<std::uint8_t>(std::size_t{3} * height * width)};
  for (int y = region.top; y < region.top + region.height; ++y) {
    std::fill_n(image.row(y) + 3 * region.left, 3 * region.width, 255);
  }
  return image;
}

std::string VocObject(std::string_view name, const Box& box, std::string_view more = "") {
  return Text("<object><name>", name, "</name>", more, "<bndbox><xmin>", box.x1, "</xmin><ymin>", box.y1,
              "</ymin><xmax>", box.x2, "</xmax><ymax> ", box.y2, " </ymax></bndbox></object>\n");
}

std::string DataLayer(std::string_view fields, int batch_size) {
  return Text(
      "layer { name: 'data' type: 'AnnotatedData' top: 'data' top: 'boxes' data_param { source: 'db' batch_size: ",
      batch_size, " } ", fields, " }\n");
}

class ConvertAnnoset : public testing::Test {
 protected:
  ConvertAnnoset() {
    WriteImage("root/a b.png", ImageWith({}));
    WriteFile("labels.prototxt",
              R"(item { name: "none" label: 0 } item { name: "cat" label: 1 } item { name: "7" label: 2 })");
  }

  static Outcome Convert(std::string_view annotation, std::string_view flags = "") {
    std::filesystem::remove_all("db");
    WriteFile("root/a b.notes", annotation);
    WriteFile("list.txt", "a b.png  a b.notes\r\n");
    return RunTool(
        Text("convert_annoset --anno_type=detection --label_map_file=labels.prototxt ", flags, "root/ list.txt db"));
  }
  static Tensor Top(const char* name) {
    const auto net = MakeNet(DataLayer("", 1));
    net->Forward();
    return Values(net->blob(name));
  }

 private:
  ScratchDir scratch_;
};

TEST_F(ConvertAnnoset, ReadsVocAsLabellingProgramsWriteIt) {
  const Outcome outcome = Convert(
      "\n<?xml version='1.0' encoding='GBK'?>\r\n<annotation verified='yes'><path>C:\\\xD5\xD5\\a.png</path><!-- note "
      "-->\n"
      "<size><width>0</width><height>0</height></size>\n" +
          VocObject("7", {0, 0, 10.5, 5}, "<difficult>1</difficult><part><name>ear</name></part>") +
          VocObject("cat", {4, 2, 40, 20}) + VocObject("cat", {9, 9, 9, 9}) + VocObject(" 7\n", {20, 10, 30, 15}) +
          "</annotation>",
      "--max_dim 20 --encoded ");
  EXPECT_THAT(outcome.err, Mentions({"a b.notes:7: dropping the cat box from (9, 9) to (9, 9)", "Stored 3 boxes"}));
  ASSERT_EQ(outcome.status, 0);
  EXPECT_EQ(Database::Open("db")->Next()->key(), "00000000_a b.png");
  EXPECT_EQ(Top("data").shape, (Shape{1, 3, 10, 20}));
  EXPECT_THAT(Top("boxes"),
              Near({0, 2, 0, 0, 0, 0.2625, 0.25, 1, 0, 2, 1, 0.5, 0.5, 0.75, 0.75, 0, 0, 1, 0, 0.1, 0.1, 1, 1, 0}));
}

TEST_F(ConvertAnnoset, ReadsJsonTextAndClassLabels) {
  Convert(
      R"({"image": {"width": 80, "height": 40}, "annotation": [{"category_id": 7, "bbox": [8, 4, 32, 16], "iscrowd": 1}]})",
      "--label_type json ");
  EXPECT_THAT(Top("boxes"), Near({0, 2, 0, 0.1, 0.1, 0.5, 0.5, 1}));
  Convert("5 4 2 20 10\r\n", "--label_type txt --min_dim 30 ");
  EXPECT_THAT(Top("boxes"), Near({0, 5, 0, 0.1, 0.1, 0.5, 0.5, 0}));
  EXPECT_EQ(Top("data").shape, (Shape{1, 3, 30, 60}));

  std::filesystem::remove_all("db");
  WriteFile("list.txt", "a b.png absent.xml\n");
  EXPECT_THAT(RunTool("convert_annoset root/ list.txt db").err, HasSubstr("add --anno_type detection"));
  EXPECT_THAT(RunTool("convert_annoset --anno_type detection --label_type txt root/ list.txt db").err,
              HasSubstr("none of its annotation files exists"));
  WriteFile("root/empty.txt", "");
  WriteFile("list.txt", "a b.png absent.xml\na b.png empty.txt\n");
  EXPECT_THAT(RunTool("convert_annoset --anno_type detection --label_type txt root/ list.txt db").err,
              HasSubstr("has no boxes"));
  EXPECT_EQ(Top("boxes"), Filled({1, 1, 1, 8}, -1));

  std::filesystem::remove_all("db");
  WriteFile("list.txt", "a b.png 3\n");
  RunTool("convert_annoset root/ list.txt db");
  EXPECT_EQ(Top("boxes"), Filled({1, 1, 1, 1}, 3));
}

TEST_F(ConvertAnnoset, NamesTheFaultAndLeavesNothing) {
  const std::vector<std::array<std::string, 3>> mistakes = {
      {"<annotation>\n" + VocObject("Cat", {0, 0, 1, 1}) + "</annotation>", "",
       R"(notes:2: the class "Cat" is not in labels.prototxt; did you mean "cat")"},
      {"<annotation>\n\n<object></annotation>", "", "notes:3: this is not XML (mismatched tag)"},
      {"<annotation><object><name>cat</name></object></annotation>", "", "has no <bndbox>"},
      {"<annotation>" + VocObject("cat", {0, 0, NAN, 1}) + "</annotation>", "", "<xmax> is \"nan\""},
      {"<html/>", "", "a VOC file holds <annotation>"},
      {"", "", "is empty"},
      {"<annotation/>", "--label_type json ", "is not a JSON object"},
      {R"({"annotation": [{"bbox": [1, 2]}]})", "--label_type json ", "annotation 0 needs"},
      {"1 2 3", "--label_type txt ", "notes:1: the line is \"1 2 3\""},
  };
  for (const auto& [annotation, flags, message] : mistakes) {
    const Outcome outcome = Convert(annotation, flags);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_FALSE(std::filesystem::exists("db"));
  }
}

void WriteDatabase(const std::vector<std::pair<Image, std::vector<GroundTruth>>>& examples) {
  DatabaseWriter database("db", Backend::kLmdb);
  for (const auto& [image, boxes] : examples) {
    database.Put(Text(1000 + database.size()), SerializeAnnotatedDatum(SerializeDatum(ViewOf(image), -1), boxes));
  }
  database.Commit();
}

// Returns the bounding box of the bright pixels in the first channel of one image of a batch.
Box BrightPart(const Blob& data, int image) {
  Box found{1, 1, 0, 0};
  const auto width = static_cast<float>(data.width());
  const auto height = static_cast<float>(data.height());
  const float* value = data.cpu_data() + image * data.count(1);
  for (int y = 0; y < data.height(); ++y) {
    for (int x = 0; x < data.width(); ++x) {
      const Box pixel = Box::Around(static_cast<float>(x) + 0.5F, static_cast<float>(y) + 0.5F, 1, 1);
      if (*value++ > 120) found = EnclosingBox(found, RelativeTo(pixel, {0, 0, width, height}));
    }
  }
  return found;
}

TEST_ON_DEVICES(AnnotatedData, KeepsBoxesOnTheirObjectsAndRepeatsItself) {
  const ScratchDir scratch;
  WriteDatabase(
      {{ImageWith({20, 40, 40, 60}, 100, 200), {{.label = 1, .box = {0.2, 0.2, 0.5, 0.6}}}}, {ImageWith({}), {}}});
  const auto net = MakeNet(DataLayer(R"(
      transform_param { mirror: true crop_h: 40 crop_w: 44 emit_constraint { emit_type: MIN_OVERLAP emit_overlap: 0.3 }
        distort_param { brightness_prob: 0.5 brightness_delta: 20 hue_prob: 0.5 hue_delta: 18 random_order_prob: 0.5 }
        expand_param { prob: 0.5 max_expand_ratio: 2 }
        resize_param { resize_mode: FIT_LARGE_SIZE_AND_PAD height: 48 width: 48 interp_mode: [LINEAR, AREA, CUBIC] } }
      annotated_data_param { batch_sampler { sampler { min_scale: 0.5 min_aspect_ratio: 0.5 max_aspect_ratio: 2 }
                                             sample_constraint { min_object_coverage: 0.6 } max_sample: 1 } })",
                                     40));
  net->Forward();
  const std::vector<GroundTruth> ground_truths = ReadGroundTruth(net->blob("boxes"));
  std::set<float> places;
  for (const GroundTruth& ground_truth : ground_truths) {
    EXPECT_EQ(ground_truth.image % 2, 0);
    const Box seen = BrightPart(net->blob("data"), ground_truth.image);
    EXPECT_THAT((Tensor{{4}, {seen.x1, seen.y1, seen.x2, seen.y2}}),
                Near({ground_truth.box.x1, ground_truth.box.y1, ground_truth.box.x2, ground_truth.box.y2}, 0.04F));
    places.insert(ground_truth.box.centre_x());
  }
  EXPECT_GT(places.size(), 15);

  const Tensor first = Values(net->blob("data"));
  net->Forward();
  EXPECT_FALSE(Values(net->blob("data")) == first);
  net->Seek(0);
  net->Forward();
  EXPECT_TRUE(Values(net->blob("data")) == first);
}

TEST(AnnotatedData, SamplesWhateverTheBoxes) {
  const ScratchDir scratch;
  std::vector<std::pair<Image, std::vector<GroundTruth>>> examples;
  for (const Box& box :
       {Box{0.5, 0.5, 0.5, 0.5}, Box{0.9, 0.9, 0.1, 0.1}, Box{2, 2, 3, 3}, Box{-1e30F, -1e30F, 1e30F, 1e30F},
        Box{0, 0, 1e-30F, 1e-30F}, Box{0.999, 0, 1, 1}, kWholeImage}) {
    for (const int side : {1, 9}) examples.push_back({ImageWith({}, side, 1), {{.label = 1, .box = box}}});
  }
  WriteDatabase(examples);
  const LogCapture log;
  const auto net = MakeNet(DataLayer(R"(
      transform_param { expand_param { prob: 0.5 max_expand_ratio: 4 } resize_param { height: 4 width: 4 interp_mode: [AREA, LANCZOS4] } }
      annotated_data_param {
        batch_sampler { sampler { min_scale: 1e-20 min_aspect_ratio: 1e-9 max_aspect_ratio: 1e9 } max_sample: 2 }
        batch_sampler { sampler { min_scale: 0.3 } sample_constraint { min_jaccard_overlap: 2 } max_trials: 50 }
        batch_sampler { sampler { min_scale: 0.99999 max_aspect_ratio: 2 } max_sample: 1 } })",
                                     140));
  net->Forward();
  const std::vector<GroundTruth> ground_truths = ReadGroundTruth(net->blob("boxes"));
  EXPECT_GT(ground_truths.size(), 10);
  for (const GroundTruth& ground_truth : ground_truths)
    EXPECT_TRUE(ground_truth.box.has_area() && ground_truth.box == Clamped(ground_truth.box));
  EXPECT_THAT(log.Lines("without width or height"), testing::SizeIs(1));
}

TEST(AnnotatedData, NamesTheBadFieldOrRecord) {
  const ScratchDir scratch;
  WriteDatabase({{ImageWith({}), {}}, {ImageWith({}, 5, 5), {}}});
  const auto error_of = [](const char* fields) { return ErrorOf([&] { MakeNet(DataLayer(fields, 2))->Forward(); }); };
  EXPECT_THAT(error_of(""), Mentions({"1001", "3 x 5 x 5"}));
  EXPECT_THAT(error_of("transform_param {\n resize_param { height: 4 } }"),
              Mentions({"net.prototxt:2", "transform_param.resize_param.width is 0"}));
  EXPECT_THAT(error_of("transform_param { resize_param { height: 4 width: 4 resize_mode: FIT_SMALL_SIZE } }"),
              HasSubstr("batch_size is 2"));
  EXPECT_THAT(error_of("transform_param { distort_param { contrast_lower: 2 } }"), HasSubstr("contrast_upper is 0"));
  EXPECT_THAT(error_of("annotated_data_param { batch_sampler {} batch_sampler { sampler { max_scale: 2 } } }"),
              HasSubstr("max_scale is 2"));

  std::filesystem::remove_all("db");
  DatabaseWriter plain("db", Backend::kLmdb);
  plain.Put("0", SerializeDatum(ViewOf(ImageWith({})), 1));
  plain.Commit();
  EXPECT_THAT(error_of(""), HasSubstr("convert_annoset"));
}

TEST(Distortion, WorksInEightBitHsv) {
  caffe::DistortionParameter param;
  param.set_saturation_prob(1);
  param.set_saturation_lower(0.5);
  param.set_saturation_upper(0.5);
  Image red{3, 1, 1, {40, 40, 200}};
  RandomStream random(0, 0);
  Distort(param, random, red);
  EXPECT_THAT(red.values, ElementsAre(120, 120, 200));
  Image translucent{4, 1, 1, {40, 40, 200, 7}};
  Distort(param, random, translucent);
  EXPECT_THAT(translucent.values, ElementsAre(120, 120, 200, 7));
}

// Every 8 x 8 cell has one prior, which covers it.
constexpr char kTinyDetector[] = R"(
  layer { name: "loc" type: "Convolution" bottom: "data" top: "loc" convolution_param { num_output: 4 kernel_size: 8 stride: 8 } }
  layer { name: "conf" type: "Convolution" bottom: "data" top: "conf" convolution_param { num_output: 2 kernel_size: 8 stride: 8 } }
  layer { type: "Permute" bottom: "loc" top: "offsets" permute_param { order: [0, 2, 3, 1] } }
  layer { type: "Permute" bottom: "conf" top: "logits" permute_param { order: [0, 2, 3, 1] } }
  layer { type: "PriorBox" bottom: "loc" bottom: "data" top: "priors" prior_box_param { min_size: 8 } }
  layer { type: "Softmax" bottom: "logits" top: "scores" softmax_param { axis: 3 } include { phase: TEST } }
  layer { type: "DetectionOutput" bottom: ["offsets", "scores", "priors"] top: "found" include { phase: TEST }
          detection_output_param { num_classes: 2 } }
)";

TEST_ON_DEVICES(Detect, FindsWhatATinyNetHasLearnt) {
  const ScratchDir scratch;
  const std::string device = CurrentDevice() == Device::kGpu ? " --gpu 0" : " --cpu";
  WriteDatabase({{ImageWith({0, 8, 8, 8}, 16, 16), {{.label = 1, .box = {0.5, 0, 1, 0.5}}}},
                 {ImageWith({}, 16, 16), {}},
                 {ImageWith({8, 0, 8, 8}, 16, 16), {{.label = 1, .box = {0, 0.5, 0.5, 1}}}}});
  WriteFile("net.prototxt",
            DataLayer("transform_param { mirror: true mean_value: 128 scale: 0.001 }", 2) + kTinyDetector + R"(
      layer { type: "MultiBoxLoss" bottom: ["offsets", "logits", "priors", "boxes"] top: "loss" include { phase: TRAIN }
              multibox_loss_param { num_classes: 2 } }
      layer { type: "DetectionEvaluate" bottom: ["found", "boxes"] top: "mAP" include { phase: TEST }
              detection_evaluate_param { num_classes: 2 } })");
  WriteFile("solver.prototxt",
            "net: 'net.prototxt' base_lr: 0.05 lr_policy: 'fixed' max_iter: 30 snapshot_prefix: 'run' "
            "eval_type: 'detection' test_iter: 3 test_interval: 30");
  EXPECT_THAT(RunTool("train --solver solver.prototxt" + device).err, HasSubstr("Test net output #0: mAP = 1\n"));
  EXPECT_EQ(RunTool("test --model net.prototxt --weights run_iter_30.caffemodel" + device).out, "mAP = 1\n");

  WriteFile("deploy.prototxt", InputLayer("data", {4, 3, 16, 16}) + kTinyDetector);
  WriteFile("names.txt", "nothing\r\nsquare\r\n");
  WriteFile("latin.txt", "nothing\nM\xF6we\n");
  WriteImage("in/a.png", ImageWith({40, 0, 40, 80}, 80, 160));
  WriteImage("in/b.bmp", ImageWith({}));
  const std::string detect =
      "caffe detect --model deploy.prototxt --weights run_iter_30.caffemodel --mean 128 --scale 1/1000" + device;
  const Outcome outcome = RunTool(detect + " --labels names.txt --draw out in");
  EXPECT_THAT(
      outcome.out,
      testing::MatchesRegex(
          R"(\{"picture": "in/a.png", "label": 1, "name": "square", "score": 0.9[0-9]*, "box": \[0.0, 40.0, 80.0, 80.0\]\}.)"))
      << outcome.err;
  Image drawn;
  ReadImage("out/a.png", Colour::kBgr, drawn);
  EXPECT_THAT(std::vector(drawn.row(79), drawn.row(79) + 3), ElementsAre(70, 230, 90));
  EXPECT_THAT(std::vector(drawn.row(60) + 90, drawn.row(60) + 93), ElementsAre(255, 255, 255));
  if (CurrentDevice() == Device::kGpu) return;

  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {" --draw in in", "--draw would overwrite in/a.png"},
      {" --draw more in out", "would be drawn as more/a.png"},
      {" --mean 1,2 in", "the mean has 2 values"},
      {" --scale 1/0 in", "--scale has \"1/0\""},
      {" --scale 2x in", "--scale has \"2x\""},
      {" --input_width 8 in", "give both"},
      {" names.txt", "names.txt: "},
      {" --labels latin.txt in", "latin.txt:2: the name of class 1 is not in the encoding UTF-8"},
      {" --model net.prototxt in", "use a deploy net"},
  };
  for (const auto& [flags, message] : mistakes) {
    const Outcome failure = RunTool(detect + flags);
    EXPECT_EQ(failure.status, 1);
    EXPECT_THAT(failure.err, HasSubstr(message));
    EXPECT_THAT(failure.out, IsEmpty());
  }
}

TEST(Report, KeepsUsersTextAsText) {
  EXPECT_EQ(JsonLine("a\"\\\n\xFF\xC3\xA9", {0, 3, 0.5, {1, 2, 3, 4}}, {}),
            R"({"picture": "a\"\\\n)"
            "\uFFFD\u00E9"
            R"(", "label": 3, "name": "3", "score": 0.5, "box": [1.0, 2.0, 3.0, 4.0]})");
  EXPECT_THAT(JsonLine("a", {0, 3, NAN, {1, 2, 3, INFINITY}}, {}),
              HasSubstr(R"("score": null, "box": [1.0, 2.0, 3.0, null])"));
  Image tiny = ImageWith({}, 1, 1);
  const Detection everything{0, 0, 1, {-INFINITY, -5, 1e30F, 5}};
  DrawDetections({&everything, 1}, {{0, std::string(1000, '\xE9')}}, tiny);
  EXPECT_THAT(tiny.values, ElementsAre(255, 200, 60));
}

}  // namespace
}  // namespace framework::test

// `detector valid`, which writes the detections of a data set for an outside scorer.
#include <glog/logging.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "framework/io/files.hpp"
#include "framework/io/json.hpp"
#include "tools/cli/flags.hpp"
#include "tools/commands/darknet/actions.hpp"
#include "tools/commands/darknet/console.hpp"
#include "tools/commands/darknet/flags.hpp"
#include "tools/commands/darknet/yolo_net.hpp"

namespace framework::tools {
namespace {

enum class Scorer : std::uint8_t { kVoc, kCoco, kImageNet, kKitti, kBdd };

// COCO numbers its 80 classes from 1 to 90, with gaps.
int CocoCategory(int label) {
  int id = label + 1;
  for (const int gap : {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}) id += id >= gap ? 1 : 0;
  return id;
}

// Collects the text of the files that one scorer reads.
class Results {
 public:
  Results(const darknet::DataFile& data, const YoloNet& yolo) : yolo_(yolo) {
    static const std::map<std::string, std::pair<Scorer, const char*>> kScorers = {
        {"coco", {Scorer::kCoco, "coco_results"}},
        {"imagenet", {Scorer::kImageNet, "imagenet-detection"}},
        {"kitti", {Scorer::kKitti, "kitti_results"}},
        {"bdd", {Scorer::kBdd, "bdd_results"}}};
    const auto found = kScorers.find(data.keys().Word("eval", "voc"));
    const auto [scorer, stem] = found == kScorers.end() ? std::pair{Scorer::kVoc, "comp4_det_test_"} : found->second;
    scorer_ = scorer;
    stem_ = data.Folder("results") / (FLAGS_out.empty() ? stem : FLAGS_out);
    PrepareOutputFolder(stem_);
    for (int label = 0; scorer_ == Scorer::kVoc && label < yolo.classes(); ++label) ClassFile(label);
    if (scorer_ == Scorer::kImageNet) texts_[stem_ + ".txt"];
  }

  void Add(std::size_t index, const std::filesystem::path& file, const Image& image,
           const std::vector<detection::Detection>& found) {
    const std::string name = file.filename();
    const std::string id = name.substr(0, name.find('.'));
    if (const auto [first, is_new] = files_.try_emplace(id, file);
        !is_new && first->second != file && scorer_ != Scorer::kImageNet) {
      throw Error(Text("both ", first->second, " and ", file, " would be reported as \"", id,
                       "\"; rename one, before its first dot"));
    }
    if (scorer_ == Scorer::kKitti) KittiFile(id);
    const auto width = static_cast<float>(image.width);
    const auto height = static_cast<float>(image.height);
    for (detection::Detection detection : found) {
      detection::Box& box = detection.box;
      box = detection::Scaled(detection::Clamped(box), width, height);
      if (scorer_ == Scorer::kVoc)
        box = detection::Clamped({box.x1 + 1, box.y1 + 1, box.x2 + 1, box.y2 + 1}, width, height);
      AddLine(index, id, detection);
    }
  }

  void Write() {
    if (scorer_ == Scorer::kCoco || scorer_ == Scorer::kBdd) texts_[stem_ + ".json"] = SerializeArray(objects_);
    for (const auto& [file, text] : texts_) WriteFile(file, text);
    LOG(INFO) << "Wrote " << (texts_.size() == 1 ? texts_.begin()->first : stem_ + '*');
  }

 private:
  std::string& ClassFile(int label) {
    std::string name = yolo_.NameOf(label);
    std::ranges::replace(name, '/', '_');
    return texts_[Text(stem_, name, ".txt")];
  }
  std::string& KittiFile(const std::string& id) { return texts_[Text(stem_, "/data/", id, ".txt")]; }

  void AddLine(std::size_t index, const std::string& id, const detection::Detection& detection) {
    const auto& [row, label, score, box] = detection;
    const std::string edges = Text(Fixed(box.x1), ' ', Fixed(box.y1), ' ', Fixed(box.x2), ' ', Fixed(box.y2));
    const auto rounded = [](float value) { return RoundToDecimals(value, 6); };
    std::int64_t number = 0;
    switch (scorer_) {
      case Scorer::kVoc:
        ClassFile(label) += Text(id, ' ', Fixed(score), ' ', edges, '\n');
        break;
      case Scorer::kImageNet:
        texts_[stem_ + ".txt"] += Text(index + 1, ' ', label + 1, ' ', Fixed(score), ' ', edges, '\n');
        break;
      case Scorer::kKitti:
        KittiFile(id) += Text(label < 3 ? std::array{"car", "pedestrian", "cyclist"}[label] : yolo_.NameOf(label),
                              " -1 -1 -10 ", edges, " -1 -1 -1 -1000 -1000 -1000 -10 ", Fixed(score), '\n');
        break;
      case Scorer::kCoco:
        // The number ends the name, as in COCO_val2014_000000000042, or else starts it.
        std::from_chars(id.data() + (id.starts_with("COCO_") ? id.rfind('_') + 1 : 0), id.data() + id.size(), number);
        objects_.push_back(
            Serialize({{"image_id", number},
                       {"category_id", CocoCategory(label)},
                       {"bbox", {rounded(box.x1), rounded(box.y1), rounded(box.width()), rounded(box.height())}},
                       {"score", rounded(score)}}));
        break;
      case Scorer::kBdd:
        objects_.push_back(Serialize({{"name", id},
                                      {"category", yolo_.NameOf(label)},
                                      {"bbox", {rounded(box.x1), rounded(box.y1), rounded(box.x2), rounded(box.y2)}},
                                      {"score", rounded(score)}}));
        break;
    }
  }

  const YoloNet& yolo_;
  Scorer scorer_;
  std::string stem_;
  std::map<std::string, std::filesystem::path> files_;  // The first image of each ID.
  std::map<std::string, std::string> texts_;
  std::vector<std::string> objects_;
};

}  // namespace

void WriteDarknetResults(const Operands& operands) {
  constexpr float kLeastScore = 0.001F;
  if (!IsGiven("nms")) FLAGS_nms = 0.6;
  const darknet::DataFile data(operands[0]);
  YoloNet yolo = YoloNet::Load(operands, data, kLeastScore);
  const std::vector<darknet::LabelledImage> images =
      darknet::ReadLabelledImages(data.ValidSources(), {.labels = false});
  Results results(data, yolo);
  darknet::ForEachImage(
      images, [&](std::size_t i, const Image& image) { results.Add(i, images[i].file, image, yolo.Detect(image)); });
  results.Write();
}

}  // namespace framework::tools

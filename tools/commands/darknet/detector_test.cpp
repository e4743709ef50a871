// `detector test` and `detector demo`, which show the detections in images and in the frames of a video.
#include <algorithm>
#include <fstream>
#include <iostream>

#include "framework/families/detection/report.hpp"
#include "framework/io/files.hpp"
#include "framework/io/json.hpp"
#include "framework/io/run_files.hpp"
#include "framework/io/video.hpp"
#include "tools/cli/signals.hpp"
#include "tools/commands/darknet/actions.hpp"
#include "tools/commands/darknet/console.hpp"
#include "tools/commands/darknet/flags.hpp"
#include "tools/commands/darknet/yolo_net.hpp"

namespace framework::tools {
namespace {

using detection::Detection;

// Returns the detections to show, from left to right. Those of one box stay together, with the best first.
std::vector<Detection> Shown(const YoloNet& yolo, std::vector<Detection> found) {
  std::erase_if(found,
                [&](const Detection& detection) { return yolo.NameOf(detection.label).starts_with("dont_show"); });
  std::ranges::sort(found, {}, [](const Detection& d) {
    return std::tuple(d.box.x1, d.box.y1, d.box.x2, d.box.y2, -d.score, d.label);
  });
  return found;
}

detection::Box InPixels(const detection::Box& box, const Image& image) {
  return detection::Scaled(box, static_cast<float>(image.width), static_cast<float>(image.height));
}

std::string Caption(const YoloNet& yolo, const Detection& detection) {
  return Text(yolo.NameOf(detection.label), ": ", Fixed(100 * detection.score, 0), '%');
}

std::string Bracket(float left, float top, const detection::Box& box) {
  if (!FLAGS_ext_output) return "";
  return Text("\t(left_x: ", Fixed(left, 0, 4), "   top_y: ", Fixed(top, 0, 4), "   width: ", Fixed(box.width(), 0, 4),
              "   height: ", Fixed(box.height(), 0, 4), ')');
}

void Draw(const YoloNet& yolo, std::vector<Detection> shown, Image& image) {
  for (Detection& detection : shown) detection.box = InPixels(detection::Clamped(detection.box), image);
  detection::DrawDetections(shown, yolo.labels().names, image);
}

// Darknet's JSON file. It grows with each frame, and is valid after each unless it is a pipe.
class ResultFile {
 public:
  ResultFile(const std::filesystem::path& file, const YoloNet& yolo) : file_(file), names_(yolo.labels().Utf8Names()) {
    const AtomicFile writable(file);
  }
  ResultFile(const ResultFile&) = delete;
  ResultFile& operator=(const ResultFile&) = delete;
  ~ResultFile() { stream_ << kEnd; }

  void Add(const std::optional<std::string>& image, const std::vector<Detection>& shown) {
    if (frames_ == 0) stream_.open(file_);
    stream_ << (frames_ == 0 ? "[\n" : ", \n");
    stream_ << "{\n \"frame_id\":" << ++frames_ << ", \n";
    if (image) stream_ << " \"filename\":" << Serialize(*image) << ", \n";
    stream_ << " \"objects\": [ \n";
    for (const Detection& detection : shown) {
      const detection::Box& box = detection.box;
      stream_ << (&detection == shown.data() ? "" : ", \n") << R"(  {"class_id":)" << detection.label << R"(, "name":)"
              << Serialize(detection::NameOf(detection.label, names_)) << R"(, "relative_coordinates":{"center_x":)"
              << Fixed(box.centre_x()) << R"(, "center_y":)" << Fixed(box.centre_y()) << R"(, "width":)"
              << Fixed(box.width()) << R"(, "height":)" << Fixed(box.height()) << R"(}, "confidence":)"
              << Fixed(detection.score) << '}';
    }
    stream_ << "\n ] \n}";
    if (const std::streampos end = stream_.tellp(); end >= 0) (stream_ << kEnd).seekp(end);
    if (!stream_.flush())
      throw Error(Origin(file_.string()), "cannot be written; free some space, or choose another path");
  }

 private:
  static constexpr char kEnd[] = "\n]\n";

  std::filesystem::path file_;
  detection::ClassNames names_;
  std::ofstream stream_;
  std::int64_t frames_ = 0;
};

void SaveLabels(const std::string& image, std::vector<Detection> shown) {
  const auto repeated = std::ranges::unique(shown, {}, &Detection::box);
  shown.erase(repeated.begin(), repeated.end());
  std::string text;
  for (const auto& [row, label, score, box] : shown) {
    text += Text(label, ' ', Fixed(box.centre_x(), 4), ' ', Fixed(box.centre_y(), 4), ' ', Fixed(box.width(), 4), ' ',
                 Fixed(box.height(), 4), '\n');
  }
  WriteFile(darknet::FindLabelFile(image).value_or(darknet::LabelPlaces(image).front()), text);
}

// Darknet names each head by its section's number, and by the number of that kind of section.
std::string DescribeHeads(const Net& net) {
  std::string lines;
  for (const auto& layer : net.layers()) {
    if (layer->type() != "Yolo" && layer->type() != "Region") continue;
    const int type = layer->type() == "Region" ? 27 : layer->param().yolo_param().gaussian() ? 29 : 28;
    lines += Text(" Detection layer: ", layer->name().substr(layer->name().rfind('_') + 1), " - type = ", type, " \n");
  }
  return lines;
}

void PrintFrame(const YoloNet& yolo, const std::vector<Detection>& shown, const Image& frame) {
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const detection::Box box = InPixels(shown[i].box, frame);
    const bool goes_on = i + 1 < shown.size() && shown[i + 1].box == shown[i].box;
    std::cout << Caption(yolo, shown[i]) << ' '
              << (goes_on ? ", " : Bracket(std::max(box.x1, 0.F), std::max(box.y1, 0.F), box) + '\n');
  }
}

}  // namespace

void TestDarknetDetector(const Operands& operands) {
  YoloNet yolo = YoloNet::Load(operands, darknet::DataFile(operands[0]), static_cast<float>(FLAGS_thresh));
  std::optional<ResultFile> results;
  if (!FLAGS_out.empty()) results.emplace(FLAGS_out, yolo);
  const std::string heads = DescribeHeads(*yolo.detector().net());
  AnswerForImages(operands.size() > 3 ? std::optional(operands[3]) : std::nullopt,
                  [&](const std::string& file, Image& image) {
                    const Clock::time_point start = Clock::now();
                    const std::vector<Detection> shown = Shown(yolo, yolo.Detect(image));
                    std::cout << heads << PredictedIn(file, start);
                    for (const Detection& detection : shown) {
                      const detection::Box box = InPixels(detection.box, image);
                      std::cout << Caption(yolo, detection) << Bracket(box.x1, box.y1, box) << '\n';
                    }
                    if (results) results->Add(file, shown);
                    if (FLAGS_save_labels) SaveLabels(file, shown);
                    Draw(yolo, shown, image);
                    WriteImage("predictions.jpg", image);
                  });
}

void RunDarknetDemo(const Operands& operands) {
  if (FLAGS_mjpeg_port >= 0) {
    throw Error("-mjpeg_port asks for a network port, and this program opens none; use -out_filename or -prefix");
  }
  const std::string source = operands.size() > 3 ? operands[3] : Text("/dev/video", FLAGS_c);
  if (IsSameFile(source, FLAGS_out_filename))
    throw Error(Text("-out_filename would overwrite ", source, "; name another file"));
  YoloNet yolo = YoloNet::Load(operands, darknet::DataFile(operands[0]), static_cast<float>(FLAGS_thresh));
  VideoReader video(source);
  std::optional<VideoWriter> drawn;
  if (!FLAGS_out_filename.empty()) drawn.emplace(FLAGS_out_filename, video.frame_rate());
  std::optional<ResultFile> results;
  if (!FLAGS_json_file_output.empty()) results.emplace(FLAGS_json_file_output, yolo);

  const SignalWatcher signals(SolverAction::kStop, SolverAction::kStop);
  const Clock::time_point start = Clock::now();
  const auto goes_on = [&] {
    return std::cout && SignalWatcher::TakeAction() == SolverAction::kNone &&
           (FLAGS_time_limit_sec == 0 || SecondsSince(start) < FLAGS_time_limit_sec);
  };
  Image frame;
  Clock::time_point last = start;
  for (std::int64_t number = 1; goes_on() && ((FLAGS_benchmark && number > 1) || video.Read(frame)); ++number) {
    const std::vector<Detection> shown = Shown(yolo, yolo.Detect(frame));
    std::cout << "Objects:\n\n";
    if (!FLAGS_dontdraw_bbox && !FLAGS_benchmark) {
      PrintFrame(yolo, shown, frame);
      Draw(yolo, shown, frame);
    }
    if (results) results->Add(std::nullopt, shown);
    if (drawn) drawn->Write(frame);
    if (!FLAGS_prefix.empty())
      WriteImage(Text(FLAGS_prefix, '_', std::setfill('0'), std::setw(8), number, ".jpg"), frame);
    std::cout << "\nFPS:" << Fixed(1 / SecondsSince(std::exchange(last, Clock::now())), 1)
              << " \t AVG_FPS:" << Fixed(static_cast<double>(number) / SecondsSince(start), 1) << '\n'
              << std::flush;
  }
  if (drawn) drawn->Commit();
  video.RequireIntact();
}

}  // namespace framework::tools

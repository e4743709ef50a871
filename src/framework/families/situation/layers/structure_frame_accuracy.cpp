// StructureFrameAccuracy computes the seven measures of situation recognition, which docs/situation.md defines: whether
// the true verb is among the `topk` best, and how much of its frame is right. Its bottoms are the labels, and the
// frames and scores that MILFrameLoss decodes. With `outfile` it also writes the best frames, which needs the host.
#include "framework/families/situation/layers/structure_frame_accuracy.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iomanip>
#include <numeric>
#include <sstream>
#include <system_error>

#include "framework/core/units.hpp"
#include "framework/families/situation/frame_structure.hpp"
#include "framework/io/files.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::situation {
namespace {

class StructureFrameAccuracyLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(3, kFrameMeasures); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = !writes_frames()}; }
  bool HasGradient(int /*bottom*/) const override { return false; }
  // A mean over several passes, and the order of the lines in `outfile`, both depend on the batches before.
  Sharding sharding() override {
    return fields().batch() > 1 || writes_frames() ? Sharding::kInOrder : Sharding::kAnyBatch;
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const auto require = [&](const char* name, std::int64_t count, std::int64_t most) {
      if (count < 1 || count > most) FailField(Field(name), " is ", count, "; use 1 to ", most);
    };
    require("references", references(), FrameStructure::kLargestCount);
    require("maxlabels", slots(), FrameStructure::kLargestCount);
    require("total_verbs", verbs(), FrameStructure::kLargestCount);
    require("topk", fields().topk(), verbs());
    require("batch", fields().batch(), FrameStructure::kLargestCount);
    if (fields().mode() > 1) {
      FailField(Field("mode"), " is ", fields().mode(), "; use 0, or 1 to write the best frames to outfile");
    }
    if (!writes_frames()) return;
    if (fields().outfile().empty()) FailField(Field("outfile"), " is missing; name the file that mode 1 appends to");
    PrepareOutputFolder(fields().outfile());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    images_ = bottom[1]->num();
    const auto require = [&](int index, std::int64_t per_image, const char* contents) {
      if (bottom[index]->count() == Count({images_, per_image})) return;
      Fail(Describe(bottom, index), " has to hold ", contents, ": ", per_image, " an image, for ",
           Plural(images_, "image"));
    };
    require(1, verbs() * slots(), "the frames, total_verbs x maxlabels numbers");
    require(2, verbs(), "total_verbs scores");
    require(0, references() * slots(), "references x maxlabels labels");
    results_.Resize(images_);
    for (Blob* measure : top) measure->Reshape({});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const IndexGuard guard = context().Guard(
        device, *this, "verb", verbs(),
        Text("total_verbs is ", verbs(), ", and each image's labels start with a verb: correct one or the other"));
    FrameResult* results = results_.Overwrite(device);
    Launch(device, Teams(images_, verbs()),
           CompareFrames{
               {{bottom[0]->data(device), references(), slots()}, bottom[1]->data(device), bottom[2]->data(device)},
               static_cast<float>(fields().topk()),
               guard,
               results});
    ComputeMeasures measures{results, images_, fields().batch(), running_.Modify(device), {}};
    std::ranges::transform(top, measures.tops, [device](Blob* measure) { return measure->mutable_data(device); });
    Launch(device, Teams(kFrameMeasures, images_), measures);
    if (writes_frames() && context().status().Read(Device::kCpu)->fault == 0) Append(BestFrames(bottom));
  }

  // Returns a line for each of the best frames of each image, with the true verb, the frame and its score.
  std::string BestFrames(const Blobs& bottom) const {
    const References labels{bottom[0]->cpu_data(), references(), slots()};
    std::ostringstream lines;
    std::vector<std::int64_t> order(verbs());
    for (std::int64_t image = 0; image < images_; ++image) {
      const float* scores = bottom[2]->cpu_data() + image * verbs();
      const auto rank = [scores](std::int64_t k) { return std::pair(std::isnan(scores[k]) ? INFINITY : scores[k], k); };
      std::iota(order.begin(), order.end(), 0);
      std::ranges::partial_sort(order, order.begin() + fields().topk(), std::greater{}, rank);
      for (const std::int64_t k : std::span(order).first(fields().topk())) {
        lines << std::setprecision(9) << labels.At(image, 0, 0);
        for (const float number : bottom[1]->values().subspan((image * verbs() + k) * slots(), slots())) {
          lines << '\t' << std::trunc(number);
        }
        lines << '\t' << std::setprecision(6) << scores[k] << '\n';
      }
    }
    return lines.str();
  }

  void Append(const std::string& lines) const {
    std::ofstream file(fields().outfile(), std::ios::app);
    if (file << lines << std::flush) return;
    FailField(Field("outfile"), " \"", fields().outfile(),
              "\" cannot be written: ", std::generic_category().message(errno));
  }

  static std::string Field(const char* name) { return Text("structure_frame_accuracy_param.", name); }
  const caffe::StructureFrameAccuracyParameter& fields() const { return param().structure_frame_accuracy_param(); }
  std::int64_t references() const { return fields().references(); }
  std::int64_t slots() const { return fields().maxlabels(); }
  std::int64_t verbs() const { return fields().total_verbs(); }
  bool writes_frames() const { return fields().mode() == 1; }

  std::int64_t images_ = 0;
  Array<FrameResult> results_;
  Array<RunningMeasure> running_{kFrameMeasures};
};
REGISTER_LAYER("StructureFrameAccuracy", StructureFrameAccuracyLayer);

}  // namespace
}  // namespace framework::situation

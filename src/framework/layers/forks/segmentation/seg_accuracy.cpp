// SegAccuracy scores a segmentation, as DeepLab does. Its bottoms are scores (N, C, H, W) and labels, and its top has
// the batch's pixel accuracy, mean class accuracy and mean IoU. The device finds each pixel's class, and the host
// counts.
#include "framework/layers/forks/segmentation/seg_accuracy.hpp"

#include <algorithm>

#include "framework/kit/array.hpp"
#include "framework/layers/forks/segmentation/class_counts.hpp"
#include "framework/layers/loss/classifier_layer.hpp"

namespace framework {
namespace {

class SegAccuracyLayer final : public ClassifierLayer {
  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int /*bottom*/) const override { return false; }
  std::vector<float> CountedItems(int /*top*/) const override { return batch_.ToList(); }
  void ResetState() override { so_far_ = ClassCounts(); }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (bottom[0]->num_axes() < 2 || bottom[0]->channels() == 0) Fail(Describe(bottom, 0), " has no axis of classes");
    pixels_ = LinesOfScores(bottom, "", 1);
    predicted_.Resize(pixels_.count());
    top[0]->Reshape({1, 1, 1, 3});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const std::int64_t classes = pixels_.extent.channels;
    Launch(device, Indices{pixels_.count(), classes},
           BestClass{pixels_, bottom[0]->data(device), predicted_.Overwrite(device)});
    const int* predicted = predicted_.Read(Device::kCpu);
    const auto& ignored = param().seg_accuracy_param().ignore_label();
    batch_ = ClassCounts(classes);
    for (const float label : bottom[1]->values()) {
      const int guess = *predicted++;
      if (std::ranges::any_of(ignored, [&](int other) { return IgnoredLabel{true, other}.Matches(label); })) continue;
      if (!(label > -1 && label < static_cast<float>(classes))) {
        Fail("label ", label, " is outside 0..", classes - 1, "; correct the masks or num_output, or set ignore_label");
      }
      batch_.AddPixel(static_cast<std::int64_t>(label), guess);
    }
    if (param().seg_accuracy_param().reset()) ResetState();
    so_far_.AddList(batch_.ToList());
    float* out = top[0]->mutable_cpu_data();
    out[0] = static_cast<float>(so_far_.PixelAccuracy());
    out[1] = static_cast<float>(so_far_.MeanClassAccuracy());
    out[2] = static_cast<float>(so_far_.MeanIoU(/*counts_absent=*/true));
  }

  Lines pixels_;
  Array<int> predicted_;
  ClassCounts batch_;
  ClassCounts so_far_;
};
REGISTER_LAYER("SegAccuracy", SegAccuracyLayer);

}  // namespace
}  // namespace framework

// Accuracy is the fraction of positions whose label is among the `top_k` highest scores. Its bottoms are the scores,
// with the classes along `axis`, and the labels. An optional second top receives the accuracy of each class.
#include "framework/layers/loss/accuracy.hpp"

#include "framework/kit/array.hpp"
#include "framework/kit/total.hpp"
#include "framework/layers/loss/classifier_layer.hpp"

namespace framework {
namespace {

class AccuracyLayer final : public ClassifierLayer {
  Arity arity() const override { return {2, 2, 1, 2}; }
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (param().loss_param().has_ignore_label() && !fields().has_ignore_label()) {
      FailField("loss_param.ignore_label", " has no effect on a score; move it to accuracy_param");
    }
    lines_ = LinesOfScores(bottom, "accuracy_param.axis", fields().axis());
    if (fields().top_k() < 1 || fields().top_k() > classes()) {
      FailField("accuracy_param.top_k", " is ", fields().top_k(), "; use 1 to ", classes(), ", the number of classes");
    }
    results_.Resize(lines_.count());
    top[0]->Reshape({});
    if (top.size() == 2) top[1]->Reshape({classes()});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    ItemResult* results = results_.Overwrite(device);
    Launch(device, lines_,
           CheckTopK{bottom[0]->data(device), Labels(device, bottom, classes(), IgnoredLabelOf(fields())),
                     static_cast<float>(fields().top_k()), fields().min_is_better() ? -1.F : 1.F, results});
    for (Blob* result : top) {
      AddUp(device, workspace(), lines_.count(),
            AccuracyTerms{results, lines_.count(), result != top[0], result->mutable_data(device)}, result->count());
    }
  }

  std::vector<float> CountedItems(int top) const override {
    if (top == 0 && !fields().has_ignore_label()) return {};
    std::vector<std::int64_t> counts(top == 0 ? 1 : classes());
    for (const ItemResult& result : std::span(results_.Read(Device::kCpu), results_.size())) {
      if (result.label >= 0) ++counts[top == 0 ? 0 : result.label];
    }
    return {counts.begin(), counts.end()};
  }

  const caffe::AccuracyParameter& fields() const { return param().accuracy_param(); }
  std::int64_t classes() const { return lines_.extent.channels; }

  Lines lines_;
  Array<ItemResult> results_;
};
REGISTER_LAYER("Accuracy", AccuracyLayer);

}  // namespace
}  // namespace framework

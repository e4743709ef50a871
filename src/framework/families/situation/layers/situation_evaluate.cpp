// SituationEvaluate says how each image has fared, for imSitu's measures. Its bottoms are the labels, and the frames
// and scores that MILFrameLoss decodes. Its top has an ImageOutcome for each image. The host averages these over verbs,
// so the layer runs on the host.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <map>
#include <set>

#include "framework/core/units.hpp"
#include "framework/families/situation/frame_structure.hpp"
#include "framework/families/situation/label_list.hpp"
#include "framework/families/situation/layers/structure_frame_accuracy.hpp"
#include "framework/families/situation/situation_score.hpp"
#include "framework/io/files.hpp"

namespace framework::situation {
namespace {

// How many training images have each value in each role of each verb.
class ValueCounts {
 public:
  void Add(const References& labels, std::int64_t image) {
    std::set<Key> keys;
    for (std::int64_t reference = 0; reference < labels.per_image; ++reference) {
      for (std::int64_t slot = 1; slot < labels.slots; ++slot) {
        if (labels.At(image, reference, slot) >= 0) keys.insert(KeyOf(labels, image, reference, slot));
      }
    }
    for (const Key& key : keys) ++counts_[key];
  }

  // An image is rare if it has a role in which every reference has a value of at most that count.
  bool IsRare(const References& labels, std::int64_t image, std::int64_t most) const {
    for (std::int64_t slot = 1; slot < labels.slots; ++slot) {
      bool is_rare = labels.IsScored(image, slot);
      for (std::int64_t reference = 0; is_rare && reference < labels.per_image; ++reference) {
        const auto found = counts_.find(KeyOf(labels, image, reference, slot));
        is_rare = found == counts_.end() || found->second <= most;
      }
      if (is_rare) return true;
    }
    return false;
  }

 private:
  using Key = std::array<float, 3>;

  static Key KeyOf(const References& labels, std::int64_t image, std::int64_t reference, std::int64_t slot) {
    return {labels.At(image, reference, 0), static_cast<float>(slot), labels.At(image, reference, slot)};
  }

  std::map<Key, std::int64_t> counts_;
};

class SituationEvaluateLayer final : public Layer {
  Arity arity() const override { return Arity::Exactly(3, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    const auto per_image = [&](int i) { return bottom[i]->num_axes() > 0 ? bottom[i]->count(1) : 0; };
    verbs_ = per_image(2);
    slots_ = verbs_ > 0 ? per_image(1) / verbs_ : 0;
    references_ = slots_ > 0 ? per_image(0) / slots_ : 0;
    CheckShapes(bottom);
    if (fields().training_list().empty()) {
      if (!fields().has_rare_count()) return;
      FailField("situation_evaluate_param.rare_count", " needs a training_list to count in");
    }
    const LabelList list = ReadLabelList(ResolvePath(fields().training_list(), origin().file()), references_ * slots_);
    for (std::int64_t image = 0; image < std::ssize(list.images); ++image) {
      counts_.Add({list.numbers.data(), references_, slots_}, image);
    }
  }

  void CheckShapes(const Blobs& bottom) const {
    const std::int64_t images = references_ > 0 ? bottom[2]->shape(0) : 0;
    if (references_ > 0 && verbs_ <= FrameStructure::kLargestCount && bottom[2]->count() == images * verbs_ &&
        bottom[1]->count() == images * verbs_ * slots_ && bottom[0]->count() == images * references_ * slots_) {
      return;
    }
    Fail(Describe(bottom, 0), ", ", Describe(bottom, 1), " and ", Describe(bottom, 2),
         " do not go together; give the labels, and then the frames and the scores of a MILFrameLoss");
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    CheckShapes(bottom);
    top[0]->Reshape({bottom[2]->shape(0), kOutcomeColumns});
  }

  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    if (std::ranges::any_of(bottom[2]->values(), [](float score) { return std::isnan(score); })) {
      Fail("a frame's score is NaN; look for values that are huge or not finite in the weights and the data");
    }
    float* rows = top[0]->mutable_cpu_data();
    for (std::int64_t image = 0; image < top[0]->shape(0); ++image) {
      const ImageOutcome outcome = OutcomeOf(bottom, image);
      std::memcpy(rows + image * kOutcomeColumns, &outcome, sizeof(outcome));
    }
  }

  ImageOutcome OutcomeOf(const Blobs& bottom, std::int64_t image) const {
    const References labels{bottom[0]->cpu_data(), references_, slots_};
    const float verb = labels.At(image, 0, 0);
    if (!(verb >= 0 && verb < static_cast<float>(verbs_))) {
      Fail("verb ", verb, " is outside 0..", verbs_ - 1, "; each image's labels have to start with one of the verbs");
    }
    const Line scores = Teams(image + 1, verbs_).LineAt(image);
    const DecodedVerbs decoded{labels, bottom[1]->cpu_data(), bottom[2]->cpu_data()};
    const FrameResult result = decoded.Compare(image, decoded.Frame(scores, static_cast<std::int64_t>(verb)));
    const float rank = decoded.RankOf(Solo{}, scores, verb);
    const bool is_rare = !fields().training_list().empty() && counts_.IsRare(labels, image, fields().rare_count());
    return {.verb = verb,
            .is_top1 = rank < 1 ? 1.F : 0.F,
            .is_top5 = rank < 5 ? 1.F : 0.F,
            .roles = static_cast<float>(result.scored_slots),
            .right_roles = static_cast<float>(result.right_slots),
            .is_rare = is_rare ? 1.F : 0.F};
  }

  const caffe::SituationEvaluateParameter& fields() const { return param().situation_evaluate_param(); }

  std::int64_t verbs_ = 0;
  std::int64_t slots_ = 0;
  std::int64_t references_ = 0;
  ValueCounts counts_;
};
REGISTER_LAYER("SituationEvaluate", SituationEvaluateLayer);

}  // namespace
}  // namespace framework::situation

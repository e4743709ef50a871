// ProposalTarget samples the regions of one image that a detector's head trains on, from the proposals and the true
// boxes (Ren et al., 2015). It runs on the host.
//
// The bottoms are rows of `0, x1, y1, x2, y2`, and the true boxes. The tops are R regions, with the objects first,
// their labels, and the offsets, their inside weights and their outside weights, each (R, 4 num_classes).
#include <algorithm>
#include <cmath>
#include <vector>

#include "framework/families/detection/layers/rcnn.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/kit/context.hpp"
#include "framework/layers/stored_forms.hpp"

namespace framework::detection {
namespace {

class ProposalTargetLayer final : public Layer, public ScalesTargets {
  static constexpr std::array<float, 4> kUnits = {0.1F, 0.1F, 0.2F, 0.2F};

  Arity arity() const override { return Arity::Exactly(2, 5); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  Units units() const override {
    Units units{.layer = fields_.predictor(), .sizes = {}};
    for (std::int64_t i = 0; i < classes(); ++i) units.sizes.insert(units.sizes.end(), kUnits.begin(), kUnits.end());
    return units;
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& top) override {
    constexpr char kMessage[] = "proposal_target_param";
    constexpr float kMostClasses = 1 << 20;
    fields_ = WithParamStr(*this, param().proposal_target_param());
    const FieldChecker check(origin().Field(kMessage), kMessage);
    check.Range("num_classes", static_cast<float>(classes()), 2, kMostClasses);
    check.Range("fg_fraction", fields_.fg_fraction(), 0, 1);
    check.Range("fg_thresh", fields_.fg_thresh(), 0.01F, 1);
    check.Range("bg_thresh_hi", fields_.bg_thresh_hi(), 0, fields_.fg_thresh());
    check.Range("bg_thresh_lo", fields_.bg_thresh_lo(), 0, fields_.bg_thresh_hi());
    ReshapeTops(1, top);
  }

  // Only a forward pass knows the tops' size.
  void Reshape(const Blobs& bottom, const Blobs& /*top*/) override {
    if (bottom[0]->num_axes() < 2 || bottom[0]->count(1) != 5)
      Fail(Describe(bottom, 0), " has to have a row for each proposal: 0, x1, y1, x2, y2");
  }

  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    const std::vector<LabelledBox> truths = ReadTrueBoxes(*this, *bottom[1], Describe(bottom, 1));
    std::vector<Box> regions;
    regions.reserve(bottom[0]->num() + truths.size());
    for (std::int64_t i = 0; i < bottom[0]->num(); ++i) regions.push_back(Box::From(bottom[0]->cpu_data() + 5 * i + 1));
    for (const LabelledBox& truth : truths) regions.push_back(truth.box);

    std::vector<const LabelledBox*> matches(regions.size());
    std::vector<std::int64_t> objects;
    std::vector<std::int64_t> background;
    for (std::int64_t i = 0; i < std::ssize(regions); ++i) {
      const auto overlap_with = [&](const LabelledBox& truth) { return PixelIoU(regions[i], truth.box); };
      const auto best = std::ranges::max_element(truths, {}, overlap_with);
      const float overlap = best == truths.end() ? 0 : overlap_with(*best);
      if (overlap >= fields_.fg_thresh()) {
        objects.push_back(i);
        matches[i] = &*best;
      } else if (overlap < fields_.bg_thresh_hi() && overlap >= fields_.bg_thresh_lo()) {
        background.push_back(i);
      }
    }
    if (const std::int64_t batch = fields_.batch_size(); batch > 0) {
      RandomStream random(seed(), context().pass());
      Subsample(objects, std::lround(fields_.fg_fraction() * static_cast<float>(batch)), random);
      Subsample(background, batch - std::ssize(objects), random);
    }

    ReshapeTops(std::ssize(objects) + std::ssize(background), top);
    for (Blob* blob : top) std::ranges::fill(blob->mutable_values(), 0.F);
    std::int64_t row = 0;
    for (const auto* sampled : {&objects, &background}) {
      for (const std::int64_t i : *sampled) WriteRow(row++, regions[i], matches[i], top);
    }
  }

  void WriteRow(std::int64_t row, const Box& region, const LabelledBox* match, const Blobs& top) const {
    region.CopyTo(top[0]->mutable_cpu_data() + 5 * row + 1);
    if (match == nullptr) return;
    const bool shares_offsets = classes() == 2;
    if (!(match->label >= 1 && (shares_offsets || match->label < static_cast<float>(classes())))) {
      Fail("an object in \"", param().bottom(1), "\" has the label ", match->label, "; use 1 to ", classes() - 1,
           ", or correct num_classes");
    }
    top[1]->mutable_cpu_data()[row] = match->label;
    const std::int64_t first = 4 * (row * classes() + (shares_offsets ? 1 : static_cast<std::int64_t>(match->label)));
    const std::array<float, 4> offsets = OffsetsBetween(region, match->box);
    for (int k = 0; k < 4; ++k) {
      top[2]->mutable_cpu_data()[first + k] = offsets[k] / (fields_.predictor().empty() ? 1 : kUnits[k]);
      top[3]->mutable_cpu_data()[first + k] = top[4]->mutable_cpu_data()[first + k] = 1;
    }
  }

  // Regions that are not sampled go on to hard example mining, and py-R-FCN gives those four axes.
  void ReshapeTops(std::int64_t rows, const Blobs& top) const {
    const auto reshape = [&](Blob* blob, Shape shape) {
      if (fields_.batch_size() == 0) shape.resize(4, 1);
      blob->Reshape(shape);
    };
    reshape(top[0], {rows, 5});
    reshape(top[1], {rows});
    for (const int i : {2, 3, 4}) reshape(top[i], {rows, 4 * classes()});
  }

  std::int64_t classes() const { return fields_.num_classes(); }

  caffe::ProposalTargetParameter fields_;
};
REGISTER_LAYER("ProposalTarget", ProposalTargetLayer);

}  // namespace
}  // namespace framework::detection

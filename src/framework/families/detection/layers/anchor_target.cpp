// AnchorTarget gives a region proposal network its training targets for one image (Ren et al., 2015). It runs on the
// host.
//
// The bottoms are the scores (1, 2 A, H, W), of which only the size is used, the true boxes, the image's height and
// width, and optionally the image. The tops are labels (1, 1, A H, W), which are 1 for an object, 0 for the background
// and -1 for neither, and the offsets, their inside weights and their outside weights, each (1, 4 A, H, W).
#include <algorithm>
#include <ranges>
#include <span>
#include <vector>

#include "framework/families/detection/layers/rcnn.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/kit/context.hpp"

namespace framework::detection {
namespace {

class AnchorTargetLayer final : public Layer {
  // An anchor that lies within the image, and the true box that it overlaps most.
  struct Candidate {
    std::int64_t index;  // Among anchors x rows x columns.
    Box box;
    float overlap = 0;
    std::size_t truth = 0;
    bool is_object = false;
  };

  Arity arity() const override { return {3, 4, 4, 4}; }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    constexpr char kMessage[] = "anchor_target_param";
    fields_ = WithParamStr(*this, param().anchor_target_param());
    const FieldChecker check(origin().Field(kMessage), kMessage);
    check.Range("allowed_border", fields_.allowed_border(), 0);
    check.Range("positive_overlap", fields_.positive_overlap(), 0, 1);
    check.Range("negative_overlap", fields_.negative_overlap(), 0, fields_.positive_overlap());
    check.Range("fg_fraction", fields_.fg_fraction(), 0, 1);
    check.Positive("batch_size", static_cast<float>(fields_.batch_size()));
    anchors_ = AnchorsOf(*this, kMessage, fields_.feat_stride(), fields_.base_size(), fields_.ratio(), fields_.scale());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& scores = *bottom[0];
    const std::int64_t count = std::ssize(anchors_);
    if (scores.shape() != Shape{1, 2 * count, scores.height(), scores.width()}) {
      Fail(Describe(bottom, 0), " has to be 1 x ", 2 * count, " x H x W, for one image and ", count,
           " anchors; make the ratios and scales agree with the net");
    }
    if (bottom[2]->count() < 2) Fail(Describe(bottom, 2), " has to hold the image's height and width");
    top[0]->Reshape({1, 1, count * scores.height(), scores.width()});
    for (const int i : {1, 2, 3}) top[i]->Reshape({1, 4 * count, scores.height(), scores.width()});
  }

  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    const std::vector<LabelledBox> truths = ReadTrueBoxes(*this, *bottom[1], Describe(bottom, 1));
    std::vector<Candidate> candidates = CandidatesIn(*bottom[0], bottom[2]->cpu_data());
    Match(candidates, truths);
    std::vector<std::int64_t> objects;
    std::vector<std::int64_t> background;
    for (std::int64_t i = 0; i < std::ssize(candidates); ++i) {
      if (candidates[i].is_object) {
        objects.push_back(i);
      } else if (candidates[i].overlap < fields_.negative_overlap()) {
        background.push_back(i);
      }
    }
    RandomStream random(seed(), context().pass());
    const std::int64_t batch = fields_.batch_size();
    Subsample(objects, static_cast<std::int64_t>(fields_.fg_fraction() * static_cast<float>(batch)), random);
    Subsample(background, batch - std::ssize(objects), random);

    for (Blob* blob : top) std::ranges::fill(blob->mutable_values(), blob == top[0] ? -1.F : 0.F);
    const std::int64_t area = bottom[0]->count(2);
    const float share = 1 / static_cast<float>(objects.size() + background.size());
    const std::array outputs{top[0]->mutable_cpu_data(), top[1]->mutable_cpu_data(), top[2]->mutable_cpu_data(),
                             top[3]->mutable_cpu_data()};
    const auto [labels, targets, inside, outside] = outputs;
    const std::array sampled{std::span(objects), std::span(background)};
    for (const std::int64_t i : sampled | std::views::join) {
      const Candidate& chosen = candidates[i];
      labels[chosen.index] = chosen.is_object ? 1 : 0;
      const auto offsets =
          chosen.is_object ? OffsetsBetween(chosen.box, truths[chosen.truth].box) : std::array<float, 4>{};
      for (int k = 0; k < 4; ++k) {
        const std::int64_t at = (chosen.index / area * 4 + k) * area + chosen.index % area;
        targets[at] = offsets[k];
        inside[at] = labels[chosen.index];
        outside[at] = share;
      }
    }
  }

  std::vector<Candidate> CandidatesIn(const Blob& scores, const float* image) const {
    const float border = fields_.allowed_border();
    const auto centre = [&](std::int64_t cell) {
      return static_cast<float>(cell * fields_.feat_stride()) + (static_cast<float>(fields_.base_size()) - 1) / 2;
    };
    std::vector<Candidate> candidates;
    std::int64_t index = 0;
    for (const DecodeAnchors::Anchor& anchor : anchors_) {
      for (std::int64_t cell = 0; cell < scores.count(2); ++cell, ++index) {
        const Box box = Box::Around(centre(cell % scores.width()), centre(cell / scores.width()), anchor.width - 1,
                                    anchor.height - 1);
        if (Min(box.x1, box.y1) >= -border && box.x2 < image[1] + border && box.y2 < image[0] + border) {
          candidates.push_back({.index = index, .box = box});
        }
      }
    }
    return candidates;
  }

  // An anchor is an object if it overlaps a true box enough, or as much as any anchor does. As in py-faster-rcnn, the
  // latter counts even below `negative_overlap`.
  void Match(std::vector<Candidate>& candidates, const std::vector<LabelledBox>& truths) const {
    std::vector<float> overlaps(candidates.size());
    for (std::size_t truth = 0; truth < truths.size() && !candidates.empty(); ++truth) {
      std::ranges::transform(candidates, overlaps.begin(),
                             [&](const Candidate& c) { return PixelIoU(c.box, truths[truth].box); });
      const float enough = Min(std::ranges::max(overlaps), fields_.positive_overlap());
      for (std::size_t i = 0; i < candidates.size(); ++i) {
        Candidate& candidate = candidates[i];
        candidate.is_object = candidate.is_object || (overlaps[i] >= enough && overlaps[i] > 0);
        if (overlaps[i] <= candidate.overlap) continue;
        candidate.overlap = overlaps[i];
        candidate.truth = truth;
      }
    }
  }

  caffe::AnchorTargetParameter fields_;
  std::vector<DecodeAnchors::Anchor> anchors_;
};
REGISTER_LAYER("AnchorTarget", AnchorTargetLayer);

}  // namespace
}  // namespace framework::detection

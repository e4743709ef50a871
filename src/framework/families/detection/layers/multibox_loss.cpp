// MultiBoxLoss is the loss of SSD (Liu et al., 2016). It matches priors to ground truth boxes, mines hard negatives,
// and sums a confidence loss and `loc_weight` times a location loss. By default the sum is divided by the number of
// matches. Its bottoms are the offsets, the confidences, the priors and the ground truth.
//
// Matching, mining and both passes stay on the device. Only the ground truth goes through the host, where the data
// layer has left it. The number of boxes changes with each batch, so the layer runs between CUDA graphs.
#include "framework/families/detection/layers/multibox_loss.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "framework/core/units.hpp"
#include "framework/families/detection/layers/fields.hpp"
#include "framework/families/detection/layers/multibox_layer.hpp"
#include "framework/kit/array.hpp"
#include "framework/layers/loss/classifier_layer.hpp"
#include "framework/layers/loss/loss_sum.hpp"

namespace framework::detection {
namespace {

using Fields = caffe::MultiBoxLossParameter;

class MultiBoxLossLayer final : public MultiBoxLayer {
  Arity arity() const override { return Arity::Exactly(4, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kBottom}; }
  bool is_loss() const override { return true; }
  bool HasGradient(int bottom) const override { return bottom < 2; }

  Coding coding() const override {
    return {.message = "multibox_loss_param",
            .classes = fields().num_classes(),
            .share_location = fields().share_location(),
            .code = fields().code_type(),
            .variance_in_target = fields().encode_variance_in_target()};
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    CheckClasses(*this, "multibox_loss_param", fields().num_classes(), fields().background_label_id());
    FieldChecker(origin()).Range("multibox_loss_param.loc_weight", fields().loc_weight(), 0);
    FieldChecker(origin()).Range("multibox_loss_param.overlap_threshold", fields().overlap_threshold(), 0, 1);
    FieldChecker(origin()).Range("multibox_loss_param.neg_overlap", fields().neg_overlap(), 0);
    FieldChecker(origin()).Range("multibox_loss_param.neg_pos_ratio", fields().neg_pos_ratio(), 0);
    if (fields().map_object_to_agnostic() && (fields().num_classes() != 2 || background() != 0)) {
      FailField("multibox_loss_param.map_object_to_agnostic", " needs num_classes: 2 and background_label_id: 0");
    }
    const bool mines = fields().mining_type() != Fields::NONE;
    const std::string mining = Fields::MiningType_Name(fields().mining_type());
    if (fields().has_do_neg_mining() && fields().do_neg_mining() != mines) {
      FailField("multibox_loss_param.do_neg_mining", " contradicts mining_type, which is ", mining, "; remove it");
    }
    if (mines && !fields().share_location()) {
      FailField("multibox_loss_param.mining_type", " is ", mining, "; without share_location, use NONE");
    }
    if (fields().mining_type() == Fields::HARD_EXAMPLE && fields().sample_size() < 1) {
      FailField("multibox_loss_param.sample_size", " is ", fields().sample_size(), "; use 1 or more");
    }
    if (fields().has_nms_param() && !(fields().nms_param().nms_threshold() <= 0)) {
      nms_ = {.threshold = NmsRuleOf(*this, "multibox_loss_param.nms_param", fields().nms_param()).threshold,
              .least_area = 1e-5F};
    }
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    extent_ = CheckBottoms(bottom);
    CheckGroundTruthShape(*this, *bottom[3], Describe(bottom, 3));
    losses_.Resize(extent_.outer * extent_.channels);
    matches_.Resize(losses_.size() * groups_per_image());
    top[0]->Reshape({});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    ListTargets(*bottom[3]);
    matches_.Overwrite(device);
    const LocationErrors errors = ErrorsOf(device, bottom);
    MatchPriors(device, errors.matching);

    auto* mining_scores = workspace().Temporary<float>(device, losses_.size());
    PriorLoss* losses = losses_.Overwrite(device);
    Launch(device, Indices{losses_.size(), 8 * extent_.inner},
           ComputePriorLosses{errors, ConfidencesOf(device, bottom), MiningRule(), losses, mining_scores});
    if (fields().mining_type() != Fields::NONE) Mine(device, bottom, mining_scores, losses);

    const MultiBoxTerms terms{losses, Learns(0) ? fields().loc_weight() : 0, Learns(1) ? 1.F : 0.F};
    sum_.Forward(device, workspace(), terms, losses_.size(),
                 DivisorOf(param().loss_param(), caffe::LossParameter::VALID, extent_.outer, losses_.size()), *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    const PriorLoss* losses = losses_.Read(device);
    if (propagate_down[0]) {
      sum_.Backward(device, LocationDerivatives{ErrorsOf(device, bottom), losses, fields().loc_weight()}, *top[0],
                    *bottom[0]);
    }
    if (propagate_down[1]) {
      sum_.Backward(device, ConfidenceDerivatives{ConfidencesOf(device, bottom), losses}, *top[0], *bottom[1]);
    }
  }

  // Groups the ground truth boxes by image, and keeps their order within each image.
  void ListTargets(const Blob& rows) {
    std::vector<std::vector<Target>> of_image(extent_.outer);
    const bool agnostic = fields().map_object_to_agnostic();
    std::int64_t count = 0;
    for (const GroundTruth& ground_truth : ReadGroundTruth(rows)) {
      CheckGroundTruthClass(*this, ground_truth, agnostic ? kAll : extent_.inner, background());
      if (ground_truth.image >= extent_.outer) {
        Fail("a ground-truth box belongs to image ", ground_truth.image, ", but the batch has ",
             Plural(extent_.outer, "image"));
      }
      if (ground_truth.difficult && !fields().use_difficult_gt()) continue;
      of_image[ground_truth.image].push_back({ground_truth.box, ground_truth.image, agnostic ? 1 : ground_truth.label});
      ++count;
    }
    targets_.Resize(count);
    first_targets_.Resize(extent_.outer + 1);
    Target* targets = targets_.Overwrite(Device::kCpu);
    int* first = first_targets_.Overwrite(Device::kCpu);
    first[0] = 0;
    for (std::int64_t image = 0; image < extent_.outer; ++image) {
      std::ranges::copy(of_image[image], targets + first[image]);
      first[image + 1] = first[image] + static_cast<int>(of_image[image].size());
    }
  }

  void MatchPriors(Device device, const MatchingProblem& matching) {
    const bool per_prediction = fields().match_type() == Fields::PER_PREDICTION;
    const float threshold = per_prediction ? fields().overlap_threshold() : INFINITY;
    constexpr std::int64_t kCrowd = 64;  // With more boxes an image than this, comparing all pairs is too slow.
    if (device == Device::kCpu && targets_.size() > kCrowd * extent_.outer) {
      return MatchCrowds(matching, extent_.outer, threshold);
    }
    Launch(device, Indices{matches_.size(), 64}, MatchByThreshold{matching, threshold});
    auto* choices = workspace().Temporary<std::uint64_t>(device, targets_.size());
    Launch(device, Jobs{targets_.size(), 8 * extent_.channels}, FindBestCandidates{matching, choices});
    Launch(device, Jobs{extent_.outer, extent_.channels}, MatchBipartite{matching, choices});
  }

  void Mine(Device device, const Blobs& bottom, const float* mining_scores, PriorLoss* losses) {
    const ScoreLists candidates{.scores = mining_scores,
                                .extent = {.outer = extent_.outer, .channels = extent_.channels},
                                .most = nms_ ? TopKOf(fields().nms_param()) : kAll};
    const RankedLists hardest = ranking_.Rank(device, workspace(), candidates);
    if (nms_) {
      const bool by_prior = fields().use_prior_for_nms();
      const Box* boxes = by_prior ? reinterpret_cast<const Box*>(bottom[2]->data(device)) : DecodeAll(device, bottom);
      Suppress(device, candidates,
               {hardest, {.boxes = boxes, .extent = candidates.extent, .per_image = !by_prior}, *nms_});
    }
    Launch(device, Jobs{extent_.outer, extent_.channels}, SelectHardest{MiningRule(), hardest, losses});
  }

  LocationErrors ErrorsOf(Device device, const Blobs& bottom) {
    return {.matching = {.predictions = PredictionsOf(device, bottom),
                         .targets = targets_.Read(device),
                         .first_targets = first_targets_.Read(device),
                         .groups = groups_per_image(),
                         .by_prior = fields().use_prior_for_matching(),
                         .ignore_outside = fields().ignore_cross_boundary_bbox(),
                         .matches = matches_.Modify(device)},
            .smooth = fields().loc_loss_type() == Fields::SMOOTH_L1,
            .inside_only = fields().bp_inside()};
  }

  Confidences ConfidencesOf(Device device, const Blobs& bottom) const {
    return {bottom[1]->data(device), extent_.inner, background(), fields().conf_loss_type() == Fields::SOFTMAX};
  }

  Mining MiningRule() const {
    return {.kind = fields().mining_type() == Fields::NONE           ? Mining::Kind::kNone
                    : fields().mining_type() == Fields::MAX_NEGATIVE ? Mining::Kind::kHardNegatives
                                                                     : Mining::Kind::kHardExamples,
            .negative_overlap = fields().neg_overlap(),
            .negatives_per_match = fields().neg_pos_ratio(),
            .sample_size = fields().sample_size()};
  }

  // A bottom that the prototxt cuts off from the gradient is left out of the loss too.
  bool Learns(int bottom) const { return param().propagate_down().empty() || param().propagate_down(bottom); }
  std::int64_t groups_per_image() const {
    return fields().share_location() || fields().use_prior_for_matching() ? 1 : extent_.inner;
  }
  int background() const { return static_cast<int>(fields().background_label_id()); }
  const Fields& fields() const { return param().multibox_loss_param(); }

  Extent extent_;  // images x priors x classes
  std::optional<NmsRule> nms_;
  Array<Target> targets_;
  Array<int> first_targets_;
  Array<PriorMatch> matches_;
  Array<PriorLoss> losses_;
  Ranking ranking_;
  LossSum sum_;
};
REGISTER_LAYER("MultiBoxLoss", MultiBoxLossLayer);

}  // namespace
}  // namespace framework::detection

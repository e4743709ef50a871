// MultiBoxTarget gives MXNet's SSD its targets. From the anchors, labels (N, M, 5 or more) and scores (N, K, A), it
// gives offsets (N, 4 A), a mask like them, and classes (N, A). Each box first claims an anchor, and then every other
// anchor takes the box that it overlaps most, if that is by more than the threshold. Negatives are mined within each
// image.
#include "framework/families/mxnet/layers/multibox_target.hpp"

#include <cmath>
#include <limits>

#include "framework/families/mxnet/layers/multibox_layer.hpp"

namespace framework::mxnet {
namespace {

class MultiBoxTargetLayer final : public MultiBoxLayer {
  Arity arity() const override { return Arity::Exactly(3, 3); }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    variances_ = Variances("multibox_target_param.variance", fields().variance());
    const FieldChecker check(origin(), "multibox_target_param");
    check.Range("overlap_threshold", fields().overlap_threshold());
    check.Range("negative_mining_ratio", fields().negative_mining_ratio());
    check.Range("negative_mining_thresh", fields().negative_mining_thresh());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    extent_ = CheckScores(bottom, 2, 0);
    const std::int64_t images = extent_.outer;
    const Shape& labels = bottom[1]->shape();
    if (labels.size() != 3 || labels[0] != images || labels[2] < 5 ||
        images * labels[1] > std::numeric_limits<int>::max()) {
      Fail(Describe(bottom, 1), " has to be ", images, " x boxes x 5 or more, as ", Describe(bottom, 2),
           " has that many images");
    }
    top[0]->Reshape({images, 4 * anchors()});
    top[1]->Reshape({images, 4 * anchors()});
    top[2]->Reshape({images, anchors()});
    targets_.Resize(images * labels[1]);
    choices_.Resize(images * labels[1]);
    matches_.Resize(images * anchors());
    keys_.Resize(mines() ? images * anchors() : 0);
    first_targets_.Resize(images + 1);
    int* first = first_targets_.Overwrite(Device::kCpu);
    for (std::int64_t image = 0; image <= images; ++image) first[image] = static_cast<int>(image * labels[1]);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const std::int64_t images = extent_.outer;
    if (images == 0) return;
    const Blob& labels = *bottom[1];
    const detection::MatchingProblem matching = Match(device, *bottom[0], labels);
    float* keys = mines() ? keys_.Overwrite(device) : nullptr;
    float* classes = top[2]->mutable_data(device);
    Launch(device, Indices{images * anchors(), 4 * extent_.channels},
           WriteTargets{matching, labels.data(device), labels.shape(1), labels.shape(2), bottom[2]->data(device),
                        extent_.channels, variances_, fields().ignore_label(), fields().negative_mining_thresh(), keys,
                        top[0]->mutable_data(device), top[1]->mutable_data(device), classes});
    if (!mines()) return;
    Launch(device, Jobs{images, anchors()},
           MarkNegatives{matching.matches, ranking_.Rank(device, workspace(), {keys, {images, anchors(), 1}}),
                         anchors(), fields().negative_mining_ratio(),
                         static_cast<float>(fields().minimum_negative_samples()), classes});
  }

  detection::MatchingProblem Match(Device device, const Blob& anchor_boxes, const Blob& labels) {
    constexpr float kNever = 2;
    const std::int64_t images = extent_.outer;
    const std::int64_t rows = labels.shape(1);
    detection::Target* targets = targets_.Overwrite(device);
    Launch(device, Indices{images, rows}, ReadTargets{labels.data(device), rows, labels.shape(2), targets});
    const detection::MatchingProblem matching{
        .predictions = {.priors = anchor_boxes.data(device), .num_priors = anchors(), .sets = 1},
        .targets = targets,
        .first_targets = first_targets_.Read(device),
        .groups = 1,
        .by_prior = true,
        .ignore_outside = false,
        .matches = matches_.Overwrite(device)};
    const float threshold =
        fields().overlap_threshold() > 0 ? std::nextafter(fields().overlap_threshold(), kNever) : kNever;
    std::uint64_t* choices = choices_.Overwrite(device);
    Launch(device, Indices{images * anchors(), 8 * rows}, detection::MatchByThreshold{matching, threshold});
    Launch(device, Jobs{images * rows, 8 * anchors()}, detection::FindBestCandidates{matching, choices});
    Launch(device, Jobs{images, anchors()}, detection::MatchBipartite{matching, choices});
    return matching;
  }

  const caffe::MultiBoxTargetParameter& fields() const { return param().multibox_target_param(); }
  std::int64_t anchors() const { return extent_.inner; }
  bool mines() const { return fields().negative_mining_ratio() > 0; }

  Lanes<4> variances_{};
  Extent extent_;
  Array<detection::Target> targets_;
  Array<int> first_targets_;
  Array<std::uint64_t> choices_;
  Array<detection::PriorMatch> matches_;
  Array<float> keys_;
  detection::Ranking ranking_;
};
REGISTER_LAYER("MultiBoxTarget", MultiBoxTargetLayer);

}  // namespace
}  // namespace framework::mxnet

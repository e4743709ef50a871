// MultiBoxDetection is the last layer of MXNet's SSD. From probabilities (N, K, A), offsets (N, 4 A) and the anchors,
// it gives (N, A, 6): a row of class, score and corners for each anchor whose best class reaches the threshold, the
// best first. A row that is suppressed keeps its place, and gets the class -1. The remaining rows are all -1.
#include "framework/families/mxnet/layers/multibox_detection.hpp"

#include <cmath>

#include "framework/families/detection/nms.hpp"
#include "framework/families/mxnet/layers/multibox_layer.hpp"

namespace framework::mxnet {
namespace {

using detection::ScoreLists;

class MultiBoxDetectionLayer final : public MultiBoxLayer {
  Arity arity() const override { return Arity::Exactly(3, 1); }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    variances_ = Variances("multibox_detection_param.variance", fields().variance());
    FieldChecker(origin()).Range("multibox_detection_param.threshold", fields().threshold());
    FieldChecker(origin()).Range("multibox_detection_param.nms_threshold", fields().nms_threshold());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    extent_ = CheckScores(bottom, 0, 2);
    if (bottom[1]->count() != 4 * extent_.outer * anchors()) {
      Fail(Describe(bottom, 1), " has to hold four offsets for each anchor of ", Describe(bottom, 0));
    }
    top[0]->Reshape({extent_.outer, anchors(), kRowColumns});
    keys_.Resize(extent_.outer * anchors());
    contest_keys_.Resize(extent_.outer * contest_rows() * contest_lists());
    contest_boxes_.Resize(extent_.outer * contest_rows());
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const std::int64_t images = extent_.outer;
    if (images == 0) return;
    const ClassScores scores{bottom[0]->data(device), extent_};
    float* keys = keys_.Overwrite(device);
    Launch(device, Indices{images * anchors(), extent_.channels},
           KeyAnchors{scores, fields().threshold(), suppresses(), keys});
    const detection::RankedLists sorted = sorting_.Rank(device, workspace(), ScoreLists{keys, {images, anchors(), 1}});

    const Contest contest{contest_rows(), contest_lists(), contest_keys_.Overwrite(device),
                          contest_boxes_.Overwrite(device)};
    float* rows = top[0]->mutable_data(device);
    Launch(device, Indices{images * anchors(), extent_.channels},
           WriteRows{scores, sorted, bottom[1]->data(device), bottom[2]->data(device), variances_, fields().clip(),
                     contest, rows});
    if (!suppresses()) return;

    const ScoreLists entries{contest.keys, {images, contest.rows, contest.lists}};
    const detection::RankedLists left = entering_.Rank(device, workspace(), entries);
    // An overlap that equals MXNet's threshold suppresses too.
    const detection::NmsRule rule{.threshold = std::nextafter(fields().nms_threshold(), 0.F)};
    Suppress(device, entries, {left, {contest.boxes, entries.extent}, rule});
    Launch(device, Indices{entries.count() * contest.rows}, RestoreClasses{scores, sorted, left, contest, rows});
  }

  const caffe::MultiBoxDetectionParameter& fields() const { return param().multibox_detection_param(); }
  std::int64_t anchors() const { return extent_.inner; }
  bool suppresses() const { return fields().nms_threshold() > 0 && fields().nms_threshold() <= 1; }
  std::int64_t contest_lists() const { return fields().force_suppress() ? 1 : extent_.channels - 1; }
  std::int64_t contest_rows() const {
    if (!suppresses()) return 0;
    return fields().nms_topk() > 0 ? Min<std::int64_t>(fields().nms_topk(), anchors()) : anchors();
  }

  Lanes<4> variances_{};
  Extent extent_;
  Array<float> keys_;
  detection::Ranking sorting_;
  Array<float> contest_keys_;
  Array<detection::Box> contest_boxes_;
  detection::Ranking entering_;
};
REGISTER_LAYER("MultiBoxDetection", MultiBoxDetectionLayer);

}  // namespace
}  // namespace framework::mxnet

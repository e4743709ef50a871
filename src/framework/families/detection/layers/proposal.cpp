// Proposal turns the output of a region proposal network into regions of interest (Ren et al., 2015). It applies the
// predicted offsets to the anchors, drops small boxes, and keeps the best by non-maximum suppression (NMS).
//
// For A anchors, the bottoms are the scores (1, 2 A, H, W), the offsets (1, 4 A, H, W), and the image's height, width
// and scale. The tops are the boxes, as rows of `0, x1, y1, x2, y2`, and optionally their scores.
#include <algorithm>
#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/families/detection/layers/fields.hpp"
#include "framework/families/detection/layers/proposal_kernels.hpp"
#include "framework/families/detection/layers/rcnn.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::detection {
namespace {

class ProposalLayer final : public PortableLayer {
  Arity arity() const override { return {.min_bottoms = 3, .max_bottoms = 3, .min_tops = 1, .max_tops = 2}; }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& top) override {
    if (type() == "Python" && phase() == caffe::TRAIN) {  // These are py-faster-rcnn's numbers for training.
      fields_.set_pre_nms_topn(12000);
      fields_.set_post_nms_topn(2000);
    }
    fields_.MergeFrom(param().proposal_param());
    MergeParamStr(*this, fields_);
    FieldChecker(origin()).Range("proposal_param.nms_thresh", fields_.nms_thresh(), 0);
    const auto anchors = AnchorsOf(*this, "proposal_param", fields_.feat_stride(), fields_.base_size(), fields_.ratio(),
                                   fields_.scale());
    anchors_.Resize(std::ssize(anchors));
    std::ranges::copy(anchors, anchors_.Overwrite(Device::kCpu));
    ReshapeTops(1, top);
  }

  // Only a forward pass knows the tops' size.
  void Reshape(const Blobs& bottom, const Blobs& /*top*/) override {
    const Blob& scores = *bottom[0];
    if (scores.num() != 1) {
      Fail(Describe(bottom, 0), " has ", scores.num(), " images; proposals are made for one at a time");
    }
    for (const int i : {0, 1}) {
      const Shape wanted = {1, (i == 0 ? 2 : 4) * anchors_.size(), scores.height(), scores.width()};
      if (bottom[i]->shape() == wanted) continue;
      Fail(Describe(bottom, i), " has to be ", ToString(wanted), ", as there are ", anchors_.size(),
           " anchors; make the ratios and scales agree with the net");
    }
    if (bottom[2]->count() < 3) Fail(Describe(bottom, 2), " has to hold the image's height, width and scale");
    boxes_.Resize(scores.count() / 2);
    scores_.Resize(boxes_.size());
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Box* boxes = boxes_.Overwrite(device);
    float* scores = scores_.Overwrite(device);
    Launch(device, Indices{boxes_.size(), 16},
           DecodeAnchors{.anchors = anchors_.Read(device),
                         .per_cell = anchors_.size(),
                         .rows = bottom[0]->height(),
                         .columns = bottom[0]->width(),
                         .stride = static_cast<float>(fields_.feat_stride()),
                         .base_size = static_cast<float>(fields_.base_size()),
                         .min_size = static_cast<float>(fields_.min_size()),
                         .objectness = bottom[0]->data(device),
                         .offsets = bottom[1]->data(device),
                         .image = bottom[2]->data(device),
                         .boxes = boxes,
                         .scores = scores});
    const ScoreLists list{.scores = scores, .extent = {1, boxes_.size(), 1}, .most = Limit(fields_.pre_nms_topn())};
    const RankedLists best = ranking_.Rank(device, workspace(), list);
    const NmsRule rule{.threshold = fields_.nms_thresh(),
                       .measure = NmsRule::Measure::kPixelIoU,
                       .most_kept = Limit(fields_.post_nms_topn())};
    Suppress(device, list, {best, {.boxes = boxes, .extent = list.extent}, rule});

    const int count = *ranking_.counts_on_host();
    ReshapeTops(count, top);
    const auto overwrite = [&](Blob* blob) { return static_cast<float*>(blob->data_buffer()->Overwrite(device)); };
    Launch(
        device, Indices{count, 6},
        WriteProposals{best.indices, boxes, scores, overwrite(top[0]), top.size() > 1 ? overwrite(top[1]) : nullptr});
  }

  static void ReshapeTops(std::int64_t rows, const Blobs& top) {
    top[0]->Reshape({rows, 5});
    if (top.size() > 1) top[1]->Reshape({rows, 1});
  }
  static int Limit(std::uint32_t stated) { return stated == 0 || stated > kAll ? kAll : static_cast<int>(stated); }

  caffe::ProposalParameter fields_;
  Array<DecodeAnchors::Anchor> anchors_;
  Array<Box> boxes_;
  Array<float> scores_;
  Ranking ranking_;
};
REGISTER_LAYER("Proposal", ProposalLayer);

}  // namespace
}  // namespace framework::detection

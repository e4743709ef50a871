// Proposal turns the output of a region proposal network into regions of interest (Ren et al., 2015). It applies the
// predicted offsets to the anchors, drops small boxes, and keeps the best by non-maximum suppression (NMS).
//
// For A anchors, the bottoms are the scores (1, 2 A, H, W), the offsets (1, 4 A, H, W), and the image's height, width
// and scale. The tops are the boxes, as rows of `0, x1, y1, x2, y2`, and optionally their scores.
#include "framework/families/detection/layers/proposal.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>
#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/families/detection/layers/fields.hpp"
#include "framework/families/detection/layers/proposal_kernels.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::detection {
namespace {

class ProposalLayer : public PortableLayer {
  virtual caffe::ProposalParameter Settings() const { return param().proposal_param(); }

  Arity arity() const final { return {.min_bottoms = 3, .max_bottoms = 3, .min_tops = 1, .max_tops = 2}; }
  Traits traits() const final { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int /*bottom*/) const final { return false; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& top) final {
    fields_ = Settings();
    FieldChecker(origin()).Positive("proposal_param.feat_stride", static_cast<float>(fields_.feat_stride()));
    FieldChecker(origin()).Positive("proposal_param.base_size", static_cast<float>(fields_.base_size()));
    FieldChecker(origin()).Range("proposal_param.nms_thresh", fields_.nms_thresh(), 0);
    const auto or_default = [](const auto& stated, std::vector<float> defaults) {
      return stated.empty() ? std::move(defaults) : std::vector<float>(stated.begin(), stated.end());
    };
    const std::vector<float> ratios = or_default(fields_.ratio(), {0.5, 1, 2});
    const std::vector<float> scales = or_default(fields_.scale(), {8, 16, 32});
    anchors_.Resize(std::ssize(ratios) * std::ssize(scales));
    DecodeAnchors::Anchor* anchor = anchors_.Overwrite(Device::kCpu);
    for (const float ratio : ratios) {
      FieldChecker(origin()).Positive("proposal_param.ratio", ratio);
      // Halves are rounded to the even number, as NumPy rounds them.
      const double width = std::nearbyint(fields_.base_size() / std::sqrt(double{ratio}));
      const double height = std::nearbyint(width * ratio);
      for (const float scale : scales) {
        FieldChecker(origin()).Positive("proposal_param.scale", scale);
        *anchor++ = {static_cast<float>(width * scale), static_cast<float>(height * scale)};
      }
    }
    ReshapeTops(1, top);
  }

  // Only a forward pass knows the tops' size.
  void Reshape(const Blobs& bottom, const Blobs& /*top*/) final {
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

  void Forward(Device device, const Blobs& bottom, const Blobs& top) final {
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

class PythonProposalLayer final : public ProposalLayer {
  // param_str is YAML, such as "'feat_stride': 16 \n'scales': !!python/tuple [4, 8, 16, 32]".
  caffe::ProposalParameter Settings() const override {
    caffe::ProposalParameter fields;
    if (phase() == caffe::TRAIN) {
      fields.set_pre_nms_topn(12000);
      fields.set_post_nms_topn(2000);
    }
    std::string text = param().python_param().param_str();
    std::ranges::replace_if(
        text, [](char c) { return std::string_view("'\":,[](){}").find(c) != std::string_view::npos; }, ' ');
    std::istringstream words(text);
    std::string key;
    for (std::string word; words >> word;) {
      float value = 0;
      const bool is_number =
          std::from_chars(word.data(), word.data() + word.size(), value).ptr == word.data() + word.size();
      if (word == "feat_stride" || word == "scales" || word == "ratios") {
        key = word;
      } else if (is_number && key == "feat_stride" && value >= 1 && value < 1e6F && value == std::floor(value)) {
        fields.set_feat_stride(static_cast<std::uint32_t>(value));
      } else if (is_number && (key == "scales" || key == "ratios")) {
        (key == "scales" ? fields.mutable_scale() : fields.mutable_ratio())->Add(value);
      } else if (word != "-" && !word.starts_with("!!")) {
        FailField("python_param.param_str", " has \"", word, "\", and the native layer that stands in for the module ",
                  "knows only feat_stride, scales and ratios; use type: \"Proposal\" with a proposal_param");
      }
    }
    return fields;
  }
};

}  // namespace

// A feature pyramid has a layer of the same name, with more bottoms.
bool IsPythonProposal(const caffe::LayerParameter& param) {
  return param.python_param().module() == "rpn.proposal_layer" && param.python_param().layer() == "ProposalLayer" &&
         param.bottom_size() == 3;
}

std::shared_ptr<Layer> StandInForPythonProposal(const caffe::LayerParameter& param, std::string_view why) {
  LOG(INFO) << "Layer \"" << param.name() << "\" runs as the native Proposal layer, because "
            << param.python_param().module() << " cannot be imported: " << why;
  return std::make_shared<PythonProposalLayer>();
}

}  // namespace framework::detection

// The operators that end a net: the losses, and SSD's three.
//
// MXNet's losses give no scalar. They pass a value on, and make their own gradient. Here each is a layer for that
// value, through which no gradient goes back, and in TRAIN a loss layer without a top.
#include "framework/families/mxnet/symbol/operators.hpp"

namespace framework::mxnet {
namespace {

caffe::LayerParameter& AddLoss(NetBuilder& net, const char* type, const NetBuilder::Names& bottoms, float weight) {
  caffe::LayerParameter& loss = OnlyIn(caffe::TRAIN, net.Add(type, "loss", bottoms, {}));
  loss.add_loss_weight(weight);
  return loss;
}

void SoftmaxOutput(NetBuilder& net) {
  using Loss = caffe::LossParameter;
  Options& options = net.options();
  net.RequireInputs(2, 2);
  for (const char* key : {"preserve_shape", "out_grad"}) {
    if (options.Flag(key, false)) net.node().Fail("we do not support ", key);
  }
  if (options.Number("smooth_alpha", 0) != 0) net.node().Fail("we do not support smooth_alpha");
  const bool by_position = options.Flag("multi_output", false);
  std::string scores = net.Input(0);
  const std::string label = net.Input(1);
  net.AddPart("BlockGradient", "scores", {scores});
  caffe::LayerParameter& softmax = net.Add("Softmax", {net.Part("scores")});
  if (!by_position) {
    softmax.mutable_softmax_param()->set_groups(1);
    OnlyIn(caffe::TRAIN, net.AddPart("Flatten", "rows", {scores}));
    scores = net.Part("rows");
  }

  Loss& fields =
      *AddLoss(net, "SoftmaxWithLoss", {scores, label}, options.Number("grad_scale", 1)).mutable_loss_param();
  const std::string_view divisor = options.Choice("normalization", {"null", "batch", "valid"});
  fields.set_normalization(divisor == "null" ? Loss::POSITIONS : divisor == "batch" ? Loss::FULL : Loss::VALID);
  const int ignored = options.Integer("ignore_label", -1);
  if (options.Flag("use_ignore", false)) fields.set_ignore_label(ignored);
}

void MakeLoss(NetBuilder& net) {
  using Fields = caffe::MakeLossParameter;
  Options& options = net.options();
  const float weight = options.Number("grad_scale", 1);
  const float threshold = options.Number("valid_thresh", 0);
  const std::string_view divisor = options.Choice("normalization", {"null", "batch", "valid"});
  net.Add("BlockGradient");
  if (weight == 0) return;
  Fields& fields = *AddLoss(net, "MakeLoss", net.Inputs(), weight).mutable_make_loss_param();
  fields.set_normalization(divisor == "null" ? Fields::NONE : divisor == "batch" ? Fields::ROWS : Fields::VALID);
  fields.set_valid_threshold(threshold);
}

void CopyNumbers(Options& options, const char* key, google::protobuf::RepeatedField<float>& field) {
  const std::vector<float> numbers = options.Numbers(key);
  field.Add(numbers.begin(), numbers.end());
}

void MultiBoxPrior(NetBuilder& net) {
  Options& options = net.options();
  caffe::MultiBoxPriorParameter& fields = *net.Add("MultiBoxPrior").mutable_multibox_prior_param();
  CopyNumbers(options, "sizes", *fields.mutable_size());
  CopyNumbers(options, "ratios", *fields.mutable_ratio());
  CopyNumbers(options, "steps", *fields.mutable_step());
  CopyNumbers(options, "offsets", *fields.mutable_offset());
  fields.set_clip(options.Flag("clip", false));
}

void MultiBoxDetection(NetBuilder& net) {
  Options& options = net.options();
  caffe::MultiBoxDetectionParameter& fields = *net.Add("MultiBoxDetection").mutable_multibox_detection_param();
  options.Find("background_id");  // MXNet takes class 0 for the background, whatever this says.
  CopyNumbers(options, "variances", *fields.mutable_variance());
  fields.set_threshold(options.Number("threshold", fields.threshold()));
  fields.set_clip(options.Flag("clip", fields.clip()));
  fields.set_nms_threshold(options.Number("nms_threshold", fields.nms_threshold()));
  fields.set_nms_topk(options.Integer("nms_topk", fields.nms_topk()));
  fields.set_force_suppress(options.Flag("force_suppress", fields.force_suppress()));
}

void MultiBoxTarget(NetBuilder& net) {
  Options& options = net.options();
  const NetBuilder::Names tops{net.Output(0, "loc_target"), net.Output(1, "loc_mask"), net.Output(2, "cls_target")};
  caffe::MultiBoxTargetParameter& fields =
      *net.Add("MultiBoxTarget", "", net.Inputs(), tops).mutable_multibox_target_param();
  CopyNumbers(options, "variances", *fields.mutable_variance());
  fields.set_overlap_threshold(options.Number("overlap_threshold", fields.overlap_threshold()));
  fields.set_ignore_label(options.Number("ignore_label", fields.ignore_label()));
  fields.set_negative_mining_ratio(options.Number("negative_mining_ratio", fields.negative_mining_ratio()));
  fields.set_negative_mining_thresh(options.Number("negative_mining_thresh", fields.negative_mining_thresh()));
  fields.set_minimum_negative_samples(options.Integer("minimum_negative_samples", 0, 0));
}

}  // namespace

void AddHeadOperators(Operators& operators) {
  operators.Add({"SoftmaxOutput", "Softmax"}, SoftmaxOutput);
  operators.Add({"MakeLoss", "make_loss"}, MakeLoss);
  operators.Add({"_contrib_MultiBoxPrior", "MultiBoxPrior"}, MultiBoxPrior);
  operators.Add({"_contrib_MultiBoxDetection", "MultiBoxDetection"}, MultiBoxDetection);
  operators.Add({"_contrib_MultiBoxTarget", "MultiBoxTarget"}, MultiBoxTarget);
}

}  // namespace framework::mxnet

// Where a fork's layer or field is one of ours under another name, it becomes ours, and so fuses and exports like it.
#include <algorithm>
#include <initializer_list>
#include <map>
#include <utility>

#include "framework/io/upgrade/upgrades.hpp"

namespace framework {
namespace {

class Respelling {
 public:
  Respelling(caffe::LayerParameter& layer, Origin& origin) : layer_(layer), origin_(origin) {}

  void Apply() {
    static const std::map<std::string, void (Respelling::*)(), std::less<>> kByType = {
        {"BatchNorm", &Respelling::BatchNorm},
        {"Convolution3D", &Respelling::Convolution3D},
        {"Flip", &Respelling::Flip},
        {"Lstm", &Respelling::Lstm},
        {"MaskPooling", &Respelling::MaskPooling},
        {"Pooling3D", &Respelling::Pooling3D},
        {"SmoothL1LossOHEM", &Respelling::SmoothL1LossOhem},
        {"SoftmaxWithLossOHEM", &Respelling::SoftmaxWithLossOhem},
        {"Transpose", &Respelling::Transpose},
        {"Unpooling", &Respelling::Unpooling},
        {"YoloDetectionOutput", &Respelling::YoloDetectionOutput},
    };
    RefuseMisplacedFields();
    if (const auto found = kByType.find(layer_.type()); found != kByType.end()) (this->*found->second)();
    if (layer_.has_convolution_param()) Holes();
    if (layer_.has_pooling_param()) PoolingFields();
    if (layer_.has_image_data_param()) ImageFields();
    if (layer_.has_transform_param()) {
      Move("transform_param.crop_height", "transform_param.crop_h");
      Move("transform_param.crop_width", "transform_param.crop_w");
    }
    if (layer_.has_parameter_param()) Move("parameter_param.blob_filler", "parameter_param.filler");
    if (layer_.dropout_param().sample_weights_test()) layer_.set_phase(caffe::TRAIN);
  }

 private:
  template <class... Parts>
  [[noreturn]] void Fail(std::string_view field, const Parts&... parts) const {
    Error error(origin_.Field(field), Text(field, parts...));
    error.BlameLayer(origin_, layer_.name(), layer_.type());
    throw Error(error);
  }

  void Move(std::string_view from, std::string_view to) { MoveField(layer_, origin_, from, to); }

  // Forks added these fields to messages that many types share, and only some of those types read them.
  void RefuseMisplacedFields() const {
    const auto only = [&](bool is_given, const char* field, std::initializer_list<std::string_view> types) {
      if (!is_given || std::ranges::find(types, layer_.type()) != types.end()) return;
      Fail(field, " has no effect on this type; remove it, or use ", *types.begin());
    };
    const caffe::TransformationParameter& transform = layer_.transform_param();
    only(!transform.scale_factors().empty(), "transform_param.scale_factors", {"ImageSegData"});
    only(transform.multi_scale(), "transform_param.multi_scale", {"VideoData"});
    only(transform.fix_crop(), "transform_param.fix_crop", {"VideoData"});
    only(transform.is_flow(), "transform_param.is_flow", {"VideoData", "ImageData", "Data"});
    only(transform.flow(), "transform_param.flow", {"ImageData", "Data"});
    const caffe::ImageDataParameter& images = layer_.image_data_param();
    only(images.has_label_type(), "image_data_param.label_type", {"ImageSegData"});
    only(images.has_ignore_label(), "image_data_param.ignore_label", {"ImageSegData"});
    only(images.has_normalize(), "image_data_param.normalize", {"ImageLabelmapData"});
    only(images.has_map_values(), "image_data_param.map_values", {"ImageLabelmapData"});
    // A loss that was turned into a Softmax for deployment often keeps its loss_param.
    only(layer_.loss_param().weight_by_label_freqs(), "loss_param.weight_by_label_freqs",
         {"SoftmaxWithLoss", "SoftmaxWithLossOHEM", "Softmax"});
    only(layer_.loss_param().has_balance(), "loss_param.balance", {"SigmoidCrossEntropyLoss", "Sigmoid"});
    only(layer_.recurrent_param().has_clipping_threshold(), "recurrent_param.clipping_threshold", {"LSTM", "Lstm"});
  }

  void Holes() {
    caffe::ConvolutionParameter& p = *layer_.mutable_convolution_param();
    const bool has_pair = p.has_hole_h() || p.has_hole_w();
    if (!p.has_hole() && !has_pair) return;
    if (!p.dilation().empty() || p.has_hole_h() != p.has_hole_w() || p.has_hole() == has_pair) {
      Fail("convolution_param", " takes one of dilation, hole, or both hole_h and hole_w");
    }
    for (const char* field : {"hole", "hole_h", "hole_w"}) {
      Move(Text("convolution_param.", field), "convolution_param.dilation");
    }
  }

  void PoolingFields() {
    caffe::PoolingParameter& p = *layer_.mutable_pooling_param();
    if (p.has_ceil_mode()) {
      const auto mode = p.ceil_mode() ? caffe::PoolingParameter::CEIL : caffe::PoolingParameter::FLOOR;
      if (p.has_round_mode() && p.round_mode() != mode)
        Fail("pooling_param.ceil_mode", " contradicts round_mode; keep one");
      p.set_round_mode(mode);
      p.clear_ceil_mode();
    }
    ShortList(*p.mutable_kernel_sizes(), "kernel_size", "kernel");
    ShortList(*p.mutable_strides(), "stride", "stride");
    ShortList(*p.mutable_pads(), "pad", "pad");
  }

  // A list of one or two sizes is what Caffe's own fields say.
  void ShortList(google::protobuf::RepeatedField<std::uint32_t>& sizes, const char* both, const char* pair) {
    if (sizes.empty() || sizes.size() > 2) return;
    using Fields = caffe::PoolingParameter;
    for (int i = 0; i < sizes.size(); ++i) {
      const std::string name = sizes.size() == 1 ? both : Text(pair, i == 0 ? "_h" : "_w");
      Fields::GetReflection()->SetUInt32(layer_.mutable_pooling_param(), Fields::descriptor()->FindFieldByName(name),
                                         sizes[i]);
    }
    sizes.Clear();
  }

  void ImageFields() {
    Move("image_data_param.images_in_color", "image_data_param.is_color");
    caffe::ImageDataParameter& p = *layer_.mutable_image_data_param();
    if (!p.has_normalize()) return;
    if (p.has_map_values()) Fail("image_data_param.normalize", " is given beside map_values; keep one");
    p.set_map_values(p.normalize() ? caffe::ImageDataParameter::BINARY : caffe::ImageDataParameter::RAW);
    p.clear_normalize();
  }

  // NVCaffe gives the scale and the bias multipliers of 1, whatever the `param` blocks say.
  void BatchNorm() {
    const caffe::BatchNormParameter& p = layer_.batch_norm_param();
    if (!p.scale_bias() && !p.has_scale_filler() && !p.has_bias_filler()) return;
    layer_.set_type("ScaledBatchNorm");
    for (caffe::ParamSpec& spec : *layer_.mutable_param()) {
      spec.clear_lr_mult();
      spec.clear_decay_mult();
    }
  }

  void Convolution3D() {
    if (!layer_.has_convolution3d_param()) return;
    for (const char* field : {"num_output", "bias_term", "weight_filler", "bias_filler"}) {
      Move(Text("convolution3d_param.", field), Text("convolution_param.", field));
    }
    const caffe::Convolution3DParameter& from = layer_.convolution3d_param();
    caffe::ConvolutionParameter& to = *layer_.mutable_convolution_param();
    AddSizes(*to.mutable_kernel_size(), from.kernel_depth(), from.kernel_size());
    AddSizes(*to.mutable_stride(), from.temporal_stride(), from.stride());
    AddSizes(*to.mutable_pad(), from.temporal_pad(), from.pad());
    layer_.clear_convolution3d_param();
  }

  // C3D keeps a last window that starts in the padding, and such a window gives 0.
  void Pooling3D() {
    const caffe::Pooling3DParameter& from = layer_.pooling3d_param();
    const bool averages = from.pool() == caffe::PoolingParameter::AVE;
    if (from.pad() > 0 && !averages) Fail("pooling3d_param.pad", " is for AVE alone; remove it");
    caffe::PoolingParameter& to = *layer_.mutable_pooling_param();
    to.set_pool(from.pool());
    if (averages) to.set_round_mode(caffe::PoolingParameter::FULL);
    AddSizes(*to.mutable_kernel_sizes(), from.kernel_depth(), from.kernel_size());
    AddSizes(*to.mutable_strides(), from.temporal_stride(), from.stride());
    AddSizes(*to.mutable_pads(), 0, from.pad());
    layer_.clear_pooling3d_param();
    layer_.set_type("Pooling");
  }

  static void AddSizes(google::protobuf::RepeatedField<std::uint32_t>& sizes, std::uint32_t frames,
                       std::uint32_t side) {
    for (const std::uint32_t size : {frames, side, side}) sizes.Add(size);
  }

  void Flip() {
    const caffe::FlipParameter& p = layer_.flip_param();
    if (!p.flip_height() && !p.flip_width()) Fail("flip_param", " flips neither axis; remove the layer");
    if (p.flip_height()) layer_.mutable_reverse_param()->add_axis(2);
    if (p.flip_width()) layer_.mutable_reverse_param()->add_axis(3);
    layer_.clear_flip_param();
    layer_.set_type("Reverse");
  }

  void Lstm() {
    for (const char* field : {"num_output", "clipping_threshold", "weight_filler", "bias_filler"}) {
      Move(Text("lstm_param.", field), Text("recurrent_param.", field));
    }
    layer_.clear_lstm_param();
  }

  void MaskPooling() {
    layer_.set_type("BroadcastEltwise");
    layer_.mutable_eltwise_param()->set_operation(caffe::EltwiseParameter::PROD);
  }

  // A loss_param, even an empty one, selects R-FCN's divisor.
  void SmoothL1LossOhem() {
    layer_.set_type("SmoothL1Loss");
    layer_.mutable_loss_param();
  }

  void SoftmaxWithLossOhem() { layer_.set_type("SoftmaxWithLoss"); }

  void Transpose() {
    *layer_.mutable_permute_param()->mutable_order() = layer_.transpose_param().dim();
    layer_.clear_transpose_param();
    layer_.set_type("Permute");
  }

  // With a mask, it is SegNet's Upsample.
  void Unpooling() {
    const caffe::UnpoolingParameter& p = layer_.unpooling_param();
    const bool has_pair = p.has_unpool_h() && p.has_unpool_w();
    if (p.has_unpool_size() == has_pair) Fail("unpooling_param", " needs unpool_size, or both unpool_h and unpool_w");
    if (p.pad() != 0) Fail("unpooling_param.pad", " is ", p.pad(), "; use 0");
    if (layer_.bottom_size() != 2) return;
    if (p.unpool() != caffe::UnpoolingParameter::MAX)
      Fail("unpooling_param.unpool", " has to be MAX if there is a mask");
    layer_.mutable_upsample_param()->set_upsample_h(has_pair ? p.unpool_h() : p.unpool_size());
    layer_.mutable_upsample_param()->set_upsample_w(has_pair ? p.unpool_w() : p.unpool_size());
    layer_.clear_unpooling_param();
    layer_.set_type("Upsample");
  }

  // Our own layer of this name takes decoded boxes.
  void YoloDetectionOutput() {
    if (layer_.has_yolo_detection_output_param()) layer_.set_type("Yolov2DetectionOutput");
  }

  caffe::LayerParameter& layer_;
  Origin& origin_;
};

}  // namespace

void RespellForkLayers(NetDefinition& net) {
  std::vector<Origin> origins = EntryOrigins(net.origin, "layer", net.param.layer_size());
  for (int i = 0; i < net.param.layer_size(); ++i) Respelling(*net.param.mutable_layer(i), origins[i]).Apply();
  net.origin.SetEntries("layer", std::move(origins));
}

}  // namespace framework

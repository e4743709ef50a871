// Translates the sections that have no parameters, read only the previous section, and are not heads.
#include <cmath>
#include <limits>

#include "framework/families/darknet/cfg/sections.hpp"

namespace framework::darknet {
namespace {

struct Window {
  int size;
  int padding;  // The total over both ends of an axis.
  int stride_y;
  int stride_x;
};

// Sets the window of a Pooling layer, and returns the size of its top.
FeatureMap SetWindow(caffe::LayerParameter& layer, const Window& window, const FeatureMap& input) {
  caffe::PoolingParameter& fields = *layer.mutable_pooling_param();
  fields.set_kernel_size(window.size);
  fields.set_stride_h(window.stride_y);
  fields.set_stride_w(window.stride_x);
  fields.set_total_pad(window.padding);
  return {{},
          input.channels,
          CountWindows(input.height, window.padding, window.size, window.stride_y),
          CountWindows(input.width, window.padding, window.size, window.stride_x)};
}

void AddDropBlock(NetBuilder& builder, const FeatureMap& input, float probability) {
  const Section& section = builder.section();
  OnlyIn(caffe::TEST, builder.AddFrom("Split", {input.blob}));
  caffe::DropBlockParameter& fields =
      *OnlyIn(caffe::TRAIN, builder.AddFrom("DropBlock", {input.blob, kSeen})).mutable_drop_block_param();
  builder.ForTraining([&] {
    fields.set_probability(probability);
    if (const int size = section.Integer("dropblock_size_abs", 0, 0); size > 0) fields.set_size(size);
    if (const float share = section.Number("dropblock_size_rel", 0); share != 0) fields.set_relative_size(share);
    const double iterations = 0.85 * builder.cfg().net.Integer("max_batches", 0, 0, std::numeric_limits<int>::max());
    fields.set_full_after(static_cast<std::uint64_t>(
        std::min(iterations * static_cast<double>(builder.batching().rows_per_iteration()), 1e18)));
  });
}

// Redmon's [reorg] with `extra` flattens its input, and appends that many zeros.
FeatureMap AddZeros(NetBuilder& builder, const FeatureMap& input) {
  const FeatureMap flat{builder.Name("flat"), input.channels * input.height * input.width, 1, 1};
  const int extra = builder.section().Integer(
      "extra", 1, 1, static_cast<int>(std::min<std::int64_t>(flat.channels, Section::kMaxSize)));
  caffe::LayerParameter& reshape = builder.AddHelper("Reshape", "flat", {input.blob});
  for (const int size : {0, -1, 1, 1}) reshape.mutable_reshape_param()->mutable_shape()->add_dim(size);
  builder.AddFrom("Concat",
                  {flat.blob, AddScaled(builder, AddChannels(builder, builder.Name("slice"), flat, 0, extra), 0)});
  return {{}, flat.channels + extra, 1, 1};
}

}  // namespace

std::string AddScaled(NetBuilder& builder, const std::string& bottom, float factor) {
  if (factor == 1) return bottom;
  builder.AddHelper("Power", "scaled", {bottom}).mutable_power_param()->set_scale(factor);
  return builder.LastTop();
}

Strides::Strides(const Section& section)
    : both_(section.Integer("stride", 1, 1)),
      y_(section.Integer("stride_y", both_, 1)),
      x_(section.Integer("stride_x", both_, 1)),
      blur_(section.Integer("antialiasing", 0, 0)) {}

// The filter (1, 2, 1) / 4 is the mean of two neighbours, taken twice.
FeatureMap Strides::Finish(NetBuilder& builder, FeatureMap sharp) const {
  if (blur_ == 0) return sharp;
  const auto average = [&](caffe::LayerParameter& layer, const Window& window) {
    layer.mutable_pooling_param()->set_pool(caffe::PoolingParameter::AVE);
    sharp = SetWindow(layer, window, sharp);
  };
  if (blur_ != 2) average(builder.AddHelper("Pooling", "half_blurred", {builder.LastTop()}), {2, 2, 1, 1});
  average(builder.Add("Pooling", builder.Name("blur"), {builder.LastTop()}, {builder.Name()}), {2, 0, y_, x_});
  return sharp;
}

FeatureMap AddPool(NetBuilder& builder) {
  const Section& section = builder.section();
  const FeatureMap input = builder.Previous();
  const Strides strides(section);
  const int size = section.Integer("size", strides.both(), 1);
  const int padding = section.Integer("padding", size - 1, 0);
  const int out_channels = section.Integer("out_channels", 1, 1);
  const bool averages = section.name() == "local_avgpool";
  if (!averages && section.Flag("maxpool_depth")) {
    if (out_channels > input.channels) section.Fail("out_channels", Text(" exceeds the input's ", input.channels));
    builder.Add("DepthPooling", builder.Name(), {input.blob}, {strides.TopName(builder)})
        .mutable_depth_pooling_param()
        ->set_num_output(out_channels);
    return strides.Finish(builder, {{}, out_channels, input.height, input.width});
  }

  if (padding > 2 * (size - 1)) section.Fail("padding", Text(" leaves windows empty; use at most ", 2 * (size - 1)));
  caffe::LayerParameter& layer = builder.Add("Pooling", builder.Name(), {input.blob}, {strides.TopName(builder)});
  if (averages) {
    layer.mutable_pooling_param()->set_pool(caffe::PoolingParameter::AVE);
    layer.mutable_pooling_param()->set_divisor(caffe::PoolingParameter::CELLS_INSIDE);
  }
  return strides.Finish(builder, SetWindow(layer, {size, padding, strides.y(), strides.x()}, input));
}

FeatureMap AddAveragePool(NetBuilder& builder) {
  const FeatureMap input = builder.Previous();
  caffe::PoolingParameter& fields = *builder.AddFrom("Pooling", {input.blob}).mutable_pooling_param();
  fields.set_pool(caffe::PoolingParameter::AVE);
  fields.set_global_pooling(true);
  return {{}, input.channels, 1, 1};
}

FeatureMap AddDropout(NetBuilder& builder) {
  FeatureMap input = builder.Previous();
  const float probability = builder.section().Number("probability", 0.2F);
  if (probability < 0 || probability >= 1) builder.section().Fail("probability", " has to be at least 0, and below 1");
  if (builder.section().Flag("dropblock")) {
    AddDropBlock(builder, input, probability);
  } else {
    builder.AddFrom("Dropout", {input.blob}).mutable_dropout_param()->set_dropout_ratio(probability);
  }
  return input;
}

FeatureMap AddUpsample(NetBuilder& builder) {
  const FeatureMap input = builder.Previous();
  const int stride = builder.section().Integer("stride", 2, 1);
  builder.AddFrom("Upsample", {AddScaled(builder, input.blob, builder.section().Number("scale", 1))})
      .mutable_upsample_param()
      ->set_scale(static_cast<float>(stride));
  return {{}, input.channels, input.height * stride, input.width * stride};
}

FeatureMap AddReorg(NetBuilder& builder) {
  const Section& section = builder.section();
  const FeatureMap input = builder.Previous();
  const std::int64_t stride = section.Integer("stride", 1, 1);
  if (section.Flag("extra")) return AddZeros(builder, input);
  if (input.height % stride != 0 || input.width % stride != 0) {
    section.Fail("stride", Text(" does not divide the height and width of ", input.blob, " (", input.size(), ')'));
  }
  builder.AddFrom(section.name() == "reorg" ? "Reorg" : "Reorg3D", {input.blob})
      .mutable_reorg_param()
      ->set_stride(stride);
  return {{}, input.channels * stride * stride, input.height / stride, input.width / stride};
}

FeatureMap AddCrop(NetBuilder& builder) {
  const Section& section = builder.section();
  const FeatureMap input = builder.Previous();
  caffe::CentreCropParameter& fields = *builder.AddFrom("CentreCrop", {input.blob}).mutable_centre_crop_param();
  fields.set_height(section.Integer("crop_height", 1, 1, static_cast<int>(input.height)));
  fields.set_width(section.Integer("crop_width", 1, 1, static_cast<int>(input.width)));
  fields.set_noadjust(section.Flag("noadjust"));
  fields.set_flip(section.Flag("flip"));
  fields.set_angle(section.Number("angle", 0));
  fields.set_saturation(section.Number("saturation", 1));
  fields.set_exposure(section.Number("exposure", 1));
  fields.set_shift(section.Number("shift", 0));
  return {{}, input.channels, fields.height(), fields.width()};
}

FeatureMap AddEmpty(NetBuilder& builder) {
  FeatureMap input = builder.Previous();
  builder.AddFrom("Split", {input.blob});
  return input;
}

}  // namespace framework::darknet

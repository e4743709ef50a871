// Translates the sections that have no parameters and are not detection heads.

#include "framework/families/darknet/cfg/sections.hpp"

namespace framework::darknet {
namespace {

caffe::LayerParameter& AddFrom(NetBuilder& builder, const char* type, const std::vector<std::string>& bottoms) {
  return builder.Add(type, builder.Name(), bottoms, {builder.Name()});
}

// Multiplies a blob by `factor`, and returns the name of the result.
std::string AddScaled(NetBuilder& builder, const std::string& bottom, float factor) {
  if (factor == 1) return bottom;
  const std::string name = builder.Name("scaled");
  builder.Add("Power", name, {bottom}, {name}).mutable_power_param()->set_scale(factor);
  return name;
}

// Cuts a blob's channels at `points`, and returns the pieces.
std::vector<std::string> AddSlice(NetBuilder& builder, const std::string& name, const std::string& bottom,
                                  const std::vector<std::int64_t>& points) {
  std::vector<std::string> pieces;
  pieces.reserve(points.size() + 1);
  for (std::size_t i = 0; i <= points.size(); ++i) pieces.push_back(Text(name, '_', i));
  builder.Add("Slice", name, {bottom}, pieces)
      .mutable_slice_param()
      ->mutable_slice_point()
      ->Add(points.begin(), points.end());
  return pieces;
}

// Returns the name of a blob that has the channels from `first` up to `end`.
std::string AddChannels(NetBuilder& builder, const std::string& name, const FeatureMap& from, std::int64_t first,
                        std::int64_t end) {
  std::vector<std::int64_t> points;
  if (first > 0) points.push_back(first);
  if (end < from.channels) points.push_back(end);
  if (points.empty()) return from.blob;
  std::vector<std::string> pieces = AddSlice(builder, name, from.blob, points);
  const auto position = pieces.begin() + (first > 0 ? 1 : 0);
  std::string wanted = *position;
  pieces.erase(position);
  builder.Add("Silence", name + "_rest", pieces, {});
  return wanted;
}

[[noreturn]] void FailToCombine(const Section& section, const char* key, const FeatureMap& a, const FeatureMap& b) {
  const bool sides_differ = a.height != b.height || a.width != b.width;
  section.Fail(key,
               Text(" cannot combine ", a.blob, " (", a.size(), ") with ", b.blob, " (", b.size(), ')',
                    sides_differ ? "; check the list, and that width and height in [net] are multiples of 32" : ""));
}

void RequireSameSides(const Section& section, const char* key, const FeatureMap& a, const FeatureMap& b) {
  if (a.height != b.height || a.width != b.width) FailToCombine(section, key, a, b);
}

FeatureMap OnlyListed(NetBuilder& builder, const char* key) {
  const std::vector<FeatureMap> listed = builder.Listed(key);
  if (listed.size() > 1) builder.section().Fail(key, " lists several sections; name one");
  return listed.front();
}

void AddProduct(NetBuilder& builder, const std::string& a, const std::string& b) {
  AddFrom(builder, "Eltwise", {a, b}).mutable_eltwise_param()->set_operation(caffe::EltwiseParameter::PROD);
}

}  // namespace

FeatureMap AddMaxPool(NetBuilder& builder) {
  const Section& section = builder.section();
  const FeatureMap input = builder.Previous();
  const int stride = section.Integer("stride", 1, 1);
  const int stride_y = section.Integer("stride_y", stride, 1);
  const int stride_x = section.Integer("stride_x", stride, 1);
  const int size = section.Integer("size", stride, 1);
  const int padding = section.Integer("padding", size - 1, 0);
  const int out_channels = section.Integer("out_channels", 1, 1);
  if (section.Flag("maxpool_depth")) {
    if (out_channels > input.channels) section.Fail("out_channels", Text(" exceeds the input's ", input.channels));
    AddFrom(builder, "DepthPooling", {input.blob}).mutable_depth_pooling_param()->set_num_output(out_channels);
    return {{}, out_channels, input.height, input.width};
  }

  if (padding > 2 * (size - 1)) section.Fail("padding", Text(" leaves windows empty; use at most ", 2 * (size - 1)));
  caffe::PoolingParameter& fields = *AddFrom(builder, "Pooling", {input.blob}).mutable_pooling_param();
  fields.set_kernel_size(size);
  fields.set_stride_h(stride_y);
  fields.set_stride_w(stride_x);
  fields.set_total_pad(padding);
  const auto windows = [&](std::int64_t cells, int step) {
    return cells + padding < size ? 0 : (cells + padding - size) / step + 1;
  };
  return {{}, input.channels, windows(input.height, stride_y), windows(input.width, stride_x)};
}

FeatureMap AddAveragePool(NetBuilder& builder) {
  const FeatureMap input = builder.Previous();
  caffe::PoolingParameter& fields = *AddFrom(builder, "Pooling", {input.blob}).mutable_pooling_param();
  fields.set_pool(caffe::PoolingParameter::AVE);
  fields.set_global_pooling(true);
  return {{}, input.channels, 1, 1};
}

FeatureMap AddDropout(NetBuilder& builder) {
  FeatureMap input = builder.Previous();
  const float probability = builder.section().Number("probability", 0.2F);
  if (probability < 0 || probability >= 1) builder.section().Fail("probability", " has to be at least 0, and below 1");
  AddFrom(builder, "Dropout", {input.blob}).mutable_dropout_param()->set_dropout_ratio(probability);
  return input;
}

FeatureMap AddSoftmax(NetBuilder& builder) {
  FeatureMap input = builder.Previous();
  const float temperature = builder.section().Number("temperature", 1);
  if (temperature <= 0) builder.section().Fail("temperature", " has to be above 0");
  AddFrom(builder, "Softmax", {AddScaled(builder, input.blob, 1 / temperature)})
      .mutable_softmax_param()
      ->set_groups(builder.section().Integer("groups", 1, 1));
  return input;
}

FeatureMap AddRoute(NetBuilder& builder) {
  const Section& section = builder.section();
  const std::vector<FeatureMap> listed = builder.Listed("layers");
  const int groups = section.Integer("groups", 1, 1);
  const int group = section.Integer("group_id", 0, 0, groups - 1);
  FeatureMap top{{}, 0, listed.front().height, listed.front().width};
  std::vector<std::string> parts;
  for (const FeatureMap& from : listed) {
    RequireSameSides(section, "layers", listed.front(), from);
    if (from.channels % groups != 0) {
      section.Fail("groups", Text(" does not divide the ", from.channels, " channels of ", from.blob));
    }
    const std::int64_t run = from.channels / groups;
    parts.push_back(
        AddChannels(builder, builder.Name(Text("slice", parts.size())), from, group * run, (group + 1) * run));
    top.channels += run;
  }
  AddFrom(builder, parts.size() == 1 ? "Split" : "Concat", parts);  // A Split copies nothing.
  return top;
}

FeatureMap AddShortcut(NetBuilder& builder) {
  FeatureMap input = builder.Previous();
  const std::vector<FeatureMap> listed = builder.Listed("from");
  std::string sum = input.blob;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const FeatureMap& from = listed[i];
    RequireSameSides(builder.section(), "from", input, from);
    const std::string name = i + 1 == listed.size() ? builder.Name() : builder.Name(Text("sum", i));
    const std::string slice = builder.Name(Text("slice", i));
    if (from.channels >= input.channels) {
      builder.Add("Eltwise", name, {sum, AddChannels(builder, slice, from, 0, input.channels)}, {name});
    } else {
      const std::vector<std::string> pieces = AddSlice(builder, slice, sum, {from.channels});
      builder.Add("Eltwise", slice + "_sum", {pieces[0], from.blob}, {slice + "_sum"});
      builder.Add("Concat", name, {slice + "_sum", pieces[1]}, {name});
    }
    sum = name;
  }
  AddActivation(builder, "linear");
  return input;
}

FeatureMap AddUpsample(NetBuilder& builder) {
  const FeatureMap input = builder.Previous();
  const int stride = builder.section().Integer("stride", 2, 1);
  AddFrom(builder, "Upsample", {AddScaled(builder, input.blob, builder.section().Number("scale", 1))})
      .mutable_upsample_param()
      ->set_scale(static_cast<float>(stride));
  return {{}, input.channels, input.height * stride, input.width * stride};
}

FeatureMap AddReorg(NetBuilder& builder) {
  const Section& section = builder.section();
  const FeatureMap input = builder.Previous();
  const std::int64_t stride = section.Integer("stride", 1, 1);
  if (input.height % stride != 0 || input.width % stride != 0) {
    section.Fail("stride", Text(" does not divide the height and width of ", input.blob, " (", input.size(), ')'));
  }
  AddFrom(builder, section.name() == "reorg" ? "Reorg" : "Reorg3D", {input.blob})
      .mutable_reorg_param()
      ->set_stride(stride);
  return {{}, input.channels * stride * stride, input.height / stride, input.width / stride};
}

FeatureMap AddSam(NetBuilder& builder) {
  const FeatureMap input = builder.Previous();
  FeatureMap from = OnlyListed(builder, "from");
  if (input.size() != from.size()) FailToCombine(builder.section(), "from", input, from);
  AddProduct(builder, input.blob, from.blob);
  AddActivation(builder, "linear");
  return from;
}

FeatureMap AddScaleChannels(NetBuilder& builder) {
  const FeatureMap input = builder.Previous();
  FeatureMap from = OnlyListed(builder, "from");
  const bool per_pixel = builder.section().Flag("scale_wh");
  const FeatureMap needed =
      per_pixel ? FeatureMap{{}, 1, from.height, from.width} : FeatureMap{{}, from.channels, 1, 1};
  if (input.size() != needed.size()) {
    builder.section().Fail("from",
                           Text(" needs factors of ", needed.size(), ", but ", input.blob, " is ", input.size()));
  }
  const std::string factors = builder.Name("factors");
  if (per_pixel) {
    builder.Add("Tile", factors, {input.blob}, {factors})
        .mutable_tile_param()
        ->set_tiles(static_cast<int>(from.channels));
    AddProduct(builder, factors, from.blob);
  } else {
    builder.Add("Flatten", factors, {input.blob}, {factors});
    AddFrom(builder, "Scale", {from.blob, factors}).mutable_scale_param()->set_axis(0);
  }
  AddActivation(builder, "linear");
  return from;
}

}  // namespace framework::darknet

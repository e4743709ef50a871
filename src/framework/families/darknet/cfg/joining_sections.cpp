// Translates the sections that read earlier ones.
#include <algorithm>
#include <numeric>

#include "framework/families/darknet/cfg/sections.hpp"

namespace framework::darknet {
namespace {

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

[[noreturn]] void FailToCombine(const Section& section, const char* key, const FeatureMap& a, const FeatureMap& b) {
  const bool sides_differ = a.height != b.height || a.width != b.width;
  section.Fail(key,
               Text(" cannot combine ", a.blob, " (", a.size(), ") with ", b.blob, " (", b.size(), ')',
                    sides_differ ? "; check the list, and that width and height in [net] are multiples of 32" : ""));
}

bool HaveSameSides(const FeatureMap& a, const FeatureMap& b) { return a.height == b.height && a.width == b.width; }

FeatureMap OnlyListed(NetBuilder& builder, const char* key) {
  const std::vector<FeatureMap> listed = builder.Listed(key);
  if (listed.size() > 1) builder.section().Fail(key, " lists several sections; name one");
  return listed.front();
}

void AddProduct(NetBuilder& builder, const std::string& a, const std::string& b) {
  builder.AddFrom("Eltwise", {a, b}).mutable_eltwise_param()->set_operation(caffe::EltwiseParameter::PROD);
}

// Returns the name of a blob that has the cells of `from` where a shortcut adds them to `input`, and zeros elsewhere.
std::string AddFitted(NetBuilder& builder, std::size_t number, const FeatureMap& from, const FeatureMap& input) {
  if (HaveSameSides(from, input) && from.channels >= input.channels) {
    return AddChannels(builder, builder.Name(Text("slice", number)), from, 0, input.channels);
  }
  if (from.height / input.height != from.width / input.width ||
      input.height / from.height != input.width / from.width) {
    FailToCombine(builder.section(), "from", input, from);
  }
  return builder.AddHelper("SampleLike", Text("sampled", number), {from.blob, input.blob}).top(0);
}

// Replaces each of the terms by its product with a learned weight, or with one for each of its channels.
void AddWeightsOfTerms(NetBuilder& builder, bool per_channel, std::int64_t channels, std::vector<std::string>& terms) {
  using Term = caffe::NormalizeChannelsParameter;
  const auto normalization = builder.section().Choose<std::optional<Term::Term>>(
      "weights_normalization",
      {{"none", std::nullopt}, {"relu", Term::RELU}, {"avg_relu", Term::RELU}, {"softmax", Term::EXP_BELOW_MAX}});
  caffe::LayerParameter& layer = builder.AddHelper("Parameter", "weights", {});
  caffe::ParameterParameter& fields = *layer.mutable_parameter_param();
  for (const std::int64_t size : {std::int64_t{1}, std::ssize(terms), per_channel ? channels : 1})
    fields.mutable_shape()->add_dim(size);
  fields.mutable_filler()->set_value(1);
  builder.AddBias(layer);
  if (normalization) {
    builder.AddHelper("NormalizeChannels", "shares", {builder.LastTop()})
        .mutable_normalize_channels_param()
        ->set_term(*normalization);
  }
  std::vector<std::int64_t> points(terms.size() - 1);
  std::iota(points.begin(), points.end(), 1);
  const std::vector<std::string> weights = AddSlice(builder, builder.Name("weight"), builder.LastTop(), points);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    caffe::BlobShape& shape =
        *builder.AddHelper("Reshape", Text("factor", i), {weights[i]}).mutable_reshape_param()->mutable_shape();
    if (per_channel) shape.add_dim(channels);
    terms[i] = builder.AddHelper("Scale", Text("term", i), {terms[i], builder.LastTop()}).top(0);
  }
}

}  // namespace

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

FeatureMap AddRoute(NetBuilder& builder) {
  const Section& section = builder.section();
  const std::vector<FeatureMap> listed = builder.Listed("layers");
  const int groups = section.Integer("groups", 1, 1);
  const int group = section.Integer("group_id", 0, 0, groups - 1);
  FeatureMap top{{}, 0, listed.front().height, listed.front().width};
  std::vector<std::string> parts;
  for (const FeatureMap& from : listed) {
    if (!HaveSameSides(listed.front(), from)) FailToCombine(section, "layers", listed.front(), from);
    if (from.channels % groups != 0) {
      section.Fail("groups", Text(" does not divide the ", from.channels, " channels of ", from.blob));
    }
    const std::int64_t run = from.channels / groups;
    parts.push_back(
        AddChannels(builder, builder.Name(Text("slice", parts.size())), from, group * run, (group + 1) * run));
    top.channels += run;
  }
  builder.AddFrom(parts.size() == 1 ? "Split" : "Concat", parts);  // A Split copies nothing.
  return top;
}

FeatureMap AddShortcut(NetBuilder& builder) {
  const Section& section = builder.section();
  FeatureMap input = builder.Previous();
  const float alpha = section.Number("alpha", 1);
  const float beta = section.Number("beta", 1);
  std::vector<std::string> terms = {input.blob};
  for (const FeatureMap& from : builder.Listed("from")) {
    if (alpha != 1 && (from.channels < input.channels || from.height < input.height || from.width < input.width)) {
      section.Fail("alpha", Text(" is not supported where ", from.blob, " is smaller than ", input.blob));
    }
    terms.push_back(AddFitted(builder, terms.size() - 1, from, input));
  }
  const auto per_channel = section.Choose<std::optional<bool>>(
      "weights_type", {{"none", std::nullopt}, {"per_feature", false}, {"per_layer", false}, {"per_channel", true}});
  if (per_channel) AddWeightsOfTerms(builder, *per_channel, input.channels, terms);
  section.Has("weights_normalization");  // Without weights this key has nothing to act on.
  caffe::LayerParameter& sum = builder.AddFrom("Eltwise", terms);
  for (std::size_t i = 0; i < terms.size() && (alpha != 1 || beta != 1); ++i)
    sum.mutable_eltwise_param()->add_coeff(i == 0 ? alpha : beta);
  AddActivation(builder, "linear");
  return input;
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
    builder.AddFrom("Scale", {from.blob, factors}).mutable_scale_param()->set_axis(0);
  }
  AddActivation(builder, "linear");
  return from;
}

}  // namespace framework::darknet

#include "tests/support/random_net.hpp"

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "framework/kit/random.hpp"
#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

// A blob of four axes.
struct Value {
  std::string name;
  Shape shape;
};

class Builder {
 public:
  explicit Builder(std::uint64_t seed) : random_(seed, 0) {}

  std::int64_t Below(std::int64_t bound) { return random_.Below(bound); }
  bool OneIn(std::int64_t times) { return Below(times) == 0; }
  template <class T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(std::ssize(choices))];
  }
  std::int64_t Channels() { return OneOf({2, 3, 8, 8, 16}); }
  const char* Sometimes(const char* text, std::int64_t one_in = 4) { return OneIn(one_in) ? text : ""; }

  // Usually picks the newest value, which makes chains, and otherwise any value, which makes fan-out.
  Value Pick() { return OneIn(3) ? values_[Below(std::ssize(values_))].value : values_.back().value; }
  // Picks a value whose shape agrees with `like` from `first_axis` on. That can be `like` itself.
  Value PickLike(const Value& like, int first_axis) {
    std::vector<Value> found;
    for (const Entry& entry : values_) {
      const Shape& shape = entry.value.shape;
      if (std::equal(shape.begin() + first_axis, shape.end(), like.shape.begin() + first_axis)) {
        found.push_back(entry.value);
      }
    }
    return found[Below(std::ssize(found))];
  }

  Value AddInput(const Shape& shape) {
    const Value input = {NewName("x"), shape};
    text_ += InputLayer(input.name, shape);
    values_.push_back({input, false});
    return input;
  }

  // Adds an input of zeros and ones.
  std::string AddLabels(const Value& scores) { return AddBits({scores.shape[0], scores.shape[2], scores.shape[3]}); }
  std::string AddBits(const Shape& shape) {
    const std::string name = NewName("label");
    text_ += InputLayer(name, shape);
    return name;
  }

  // Adds a layer with one top, which later layers can pick.
  Value Add(const std::string& layer, const std::vector<Value>& bottoms, const Shape& shape) {
    const Value top = {NewName("blob"), shape};
    const bool weighted = OneIn(25);
    AddEnd(layer + (weighted ? " loss_weight: 0.01" : ""), Names(bottoms), top.name);
    values_.push_back({top, !weighted});
    return top;
  }

  // Works like Add, for a layer that keeps the shape of its first bottom. The layer often runs in place.
  Value AddElementwise(const std::string& layer, const Value& bottom) {
    const Entry last = values_.back();
    if (last.value.name != bottom.name || !last.writable || OneIn(3)) return Add(layer, {bottom}, bottom.shape);
    AddEnd(layer, {bottom.name}, bottom.name);
    values_.back().writable = true;
    return bottom;
  }

  // Lets later layers pick a top that AddLayer has made.
  void Offer(const Value& top) { values_.push_back({top, true}); }

  // Adds a layer whose top nothing reads.
  void AddEnd(const std::string& layer, const std::vector<std::string>& bottoms, const std::string& top) {
    AddLayer(layer, bottoms, {top});
  }

  void AddLayer(const std::string& layer, const std::vector<std::string>& bottoms,
                const std::vector<std::string>& tops) {
    for (Entry& entry : values_) {
      if (std::ranges::find(bottoms, entry.value.name) != bottoms.end()) entry.writable = false;
    }
    text_ += LayerText(Text("name: '", NewName("layer"), "' ", layer), bottoms, tops);
  }

  std::string NewName(const char* kind) { return Text(kind, names_++); }
  const std::string& text() const { return text_; }

 private:
  struct Entry {
    Value value;
    bool writable = false;  // A layer may work in place on the value, because it is not an input and has no reader yet.
  };

  static std::vector<std::string> Names(const std::vector<Value>& values) {
    std::vector<std::string> names;
    names.reserve(values.size());
    for (const Value& value : values) names.push_back(value.name);
    return names;
  }

  RandomStream random_;
  std::vector<Entry> values_;
  std::string text_;
  int names_ = 0;
};

// Each random draw is a statement of its own, because compilers evaluate a call's arguments in different orders.

Value Convolve(Builder& net, const Value& x, std::int64_t outputs) {
  const int kernel = net.OneOf({1, 3});
  std::string weights = net.Sometimes("lr_mult: 0");
  if (net.OneIn(3)) weights = Text("name: 'shared_", outputs, '_', x.shape[1], '_', kernel, "'");
  const char* bias = net.Sometimes("bias_term: false", 2);
  return net.Add(Text("type: 'Convolution' param { ", weights, " } convolution_param { num_output: ", outputs,
                      " kernel_size: ", kernel, " pad: ", kernel / 2, ' ', bias, " }"),
                 {x}, {x.shape[0], outputs, x.shape[2], x.shape[3]});
}

Value Scale(Builder& net, const Value& x) {
  const char* frozen = net.Sometimes("param { lr_mult: 0 }");
  const char* bias = net.OneIn(4) ? "" : "bias_term: true";
  return net.AddElementwise(Text("type: 'Scale' ", frozen, " scale_param { ", bias, " }"), x);
}

// The large eps keeps a nearly constant channel from magnifying rounding errors.
Value Normalize(Builder& net, const Value& x) {
  const char* stored = net.Sometimes("use_global_stats: true");
  const Value normal = net.AddElementwise(Text("type: 'BatchNorm' batch_norm_param { eps: 0.1 ", stored, " }"), x);
  return net.OneIn(5) ? normal : Scale(net, normal);
}

Value Rectify(Builder& net, const Value& x) {
  return net.AddElementwise(Text("type: 'ReLU' ", net.Sometimes("relu_param { negative_slope: 0.25 }")), x);
}

Value Residual(Builder& net, const Value& x) {
  std::vector<Value> terms = {Normalize(net, Convolve(net, x, x.shape[1])), x};
  if (net.OneIn(2)) std::swap(terms[0], terms[1]);
  if (net.OneIn(4)) terms[1] = Normalize(net, Convolve(net, x, x.shape[1]));
  return net.Add("type: 'Eltwise'", terms, x.shape);
}

Value Combine(Builder& net, const Value& x, const char* fields) {
  return net.Add(Text("type: 'Eltwise' eltwise_param { ", fields, " }"), {x, net.PickLike(x, 1)}, x.shape);
}

Value Concatenate(Builder& net, const Value& x) {
  const Value other = net.PickLike(x, 2);
  return net.Add("type: 'Concat'", {x, other}, {x.shape[0], x.shape[1] + other.shape[1], x.shape[2], x.shape[3]});
}

Value Pool(Builder& net, const Value& x, const char* method) {
  const int stride = net.OneOf({1, 2});
  const auto size = [stride](std::int64_t in) { return (in - 1) / stride + 1; };
  return net.Add(Text("type: 'Pooling' pooling_param { pool: ", method, " kernel_size: 3 pad: 1 stride: ", stride,
                      " round_mode: FLOOR }"),
                 {x}, {x.shape[0], x.shape[1], size(x.shape[2]), size(x.shape[3])});
}

Value Project(Builder& net, const Value& x) {
  const std::int64_t outputs = net.OneOf({3, 4});
  return net.Add(Text("type: 'InnerProduct' inner_product_param { axis: 3 num_output: ", outputs, " }"), {x},
                 {x.shape[0], x.shape[1], x.shape[2], outputs});
}

Value Loss(Builder& net, const Value& x) {
  const char* weight = net.Sometimes("loss_weight: 0.3");
  const std::string labels = net.AddLabels(x);
  net.AddEnd(Text("type: 'SoftmaxWithLoss' loss_param { normalization: BATCH_SIZE } ", weight), {x.name, labels},
             net.NewName("loss"));
  return x;
}

Value Accuracy(Builder& net, const Value& x) {
  const std::string labels = net.AddLabels(x);
  net.AddEnd("type: 'Accuracy'", {x.name, labels}, net.NewName("accuracy"));
  return x;
}

Value Activate(Builder& net, const Value& x) {
  return net.AddElementwise(
      net.OneOf({"type: 'Sigmoid'", "type: 'TanH'", "type: 'ELU'", "type: 'Swish'", "type: 'BNLL'", "type: 'Bias'",
                 "type: 'Power' power_param { scale: -0.5 shift: 0.25 }"}),
      x);
}

// The TanH keeps the values in a range where these functions are defined and not steep.
Value Bend(Builder& net, const Value& x) {
  const Value bounded = net.AddElementwise("type: 'TanH'", x);
  return net.AddElementwise(
      net.OneOf({"type: 'Exp'", "type: 'Log' log_param { shift: 2 }", "type: 'Power' power_param { power: 2 }"}),
      bounded);
}

Value Fold(Builder& net, const Value& x) {
  return net.AddElementwise(net.OneOf({"type: 'PReLU'", "type: 'PReLU' prelu_param { channel_shared: true }",
                                       "type: 'AbsVal'", "type: 'Clip' clip_param { min: -0.4 max: 0.6 }",
                                       "type: 'Threshold' threshold_param { threshold: 0.3 }",
                                       "type: 'MVN' mvn_param { eps: 0.5 across_channels: true }"}),
                            x);
}

Value NormalizeLocally(Builder& net, const Value& x) {
  return net.AddElementwise(net.OneOf({"type: 'LRN'", "type: 'LRN' lrn_param { norm_region: WITHIN_CHANNEL }",
                                       "type: 'MVN' mvn_param { normalize_variance: false across_channels: true }"}),
                            x);
}

// Every value keeps two channels or more, as the labels need.
Value Cut(Builder& net, const Value& x) {
  if (x.shape[1] < 4)
    return net.Add("type: 'Tile' tile_param { tiles: 2 }", {x}, {x.shape[0], 2 * x.shape[1], x.shape[2], x.shape[3]});
  const Value first = {net.NewName("blob"), {x.shape[0], x.shape[1] / 2, x.shape[2], x.shape[3]}};
  const Value second = {net.NewName("blob"), {x.shape[0], x.shape[1] - first.shape[1], x.shape[2], x.shape[3]}};
  net.AddLayer(Text("type: 'Slice' slice_param { slice_point: ", first.shape[1], " }"), {x.name},
               {first.name, second.name});
  if (net.OneIn(3)) {
    net.AddLayer("type: 'Silence'", {first.name}, {});
  } else {
    net.Offer(first);
  }
  net.Offer(second);
  return second;
}

Value Rearrange(Builder& net, const Value& x) {
  const std::int64_t items = x.shape[0];
  const std::int64_t channels = x.shape[1];
  const std::int64_t height = x.shape[2];
  const std::int64_t width = x.shape[3];
  switch (net.Below(5)) {
    case 0:
      return net.Add(Text("type: 'Reshape' reshape_param { shape { dim: [0, 0, ", width, ", -1] } }"), {x},
                     {items, channels, width, height});
    case 1:
      return net.Add("type: 'Im2col' convolution_param { kernel_size: [1, 3] pad: [0, 1] }", {x},
                     {items, 3 * channels, height, width});
    case 2: {
      const Value tall =
          net.Add("type: 'Tile' tile_param { axis: 2 tiles: 2 }", {x}, {items, channels, 2 * height, width});
      return net.Add("type: 'Crop' crop_param { offset: [1, 0] }", {tall, x}, x.shape);
    }
    case 3:
      return net.Add("type: 'BatchReindex'", {x, {net.AddBits({items}), {}}}, x.shape);
    default: {
      const Value offsets = {net.NewName("blob"), {channels}};
      net.AddEnd(Text("type: 'Parameter' parameter_param { shape { dim: ", channels, " } }"), {}, offsets.name);
      return net.Add("type: 'Bias'", {x, offsets}, x.shape);
    }
  }
}

// Adds a final layer whose top no longer has the four axes, or no longer has all the items.
Value Summarize(Builder& net, const Value& x) {
  const std::string layer =
      net.OneOf({"type: 'Flatten'", "type: 'Reduction' reduction_param { operation: MEAN axis: 1 }",
                 "type: 'SPP' spp_param { pyramid_height: 1 pool: AVE }", "type: 'Filter'"});
  std::vector<std::string> bottoms = {x.name};
  if (layer == "type: 'Filter'") bottoms.push_back(net.AddBits({x.shape[0]}));
  net.AddEnd(layer + net.Sometimes(" loss_weight: 0.01", 2), bottoms, net.NewName("summary"));
  return x;
}

Value TakeLargest(Builder& net, const Value& x) {
  net.AddEnd("type: 'ArgMax' argmax_param { axis: 1 out_max_val: true }", {x.name}, net.NewName("largest"));
  return x;
}

enum class Kind : std::uint8_t { kSmooth, kKinked };

struct MenuEntry {
  Kind kind;
  Value (*add)(Builder& net, const Value& x);
};

const std::vector<MenuEntry> kMenu = {
    {Kind::kSmooth, [](Builder& net, const Value& x) { return Convolve(net, x, net.Channels()); }},
    {Kind::kSmooth, Normalize},
    {Kind::kSmooth, Scale},
    {Kind::kSmooth, Residual},
    {Kind::kSmooth, Concatenate},
    {Kind::kSmooth, Project},
    {Kind::kSmooth, Loss},
    {Kind::kSmooth, Activate},
    {Kind::kSmooth, Bend},
    {Kind::kSmooth, NormalizeLocally},
    {Kind::kSmooth, Cut},
    {Kind::kSmooth, Rearrange},
    {Kind::kSmooth, Summarize},
    {Kind::kSmooth, [](Builder& net, const Value& x) { return net.AddInput(x.shape); }},
    {Kind::kSmooth, [](Builder& net, const Value& x) { return Pool(net, x, "AVE"); }},
    {Kind::kSmooth, [](Builder& net, const Value& x) { return Combine(net, x, ""); }},
    {Kind::kSmooth, [](Builder& net, const Value& x) { return Combine(net, x, "coeff: 0.5 coeff: -1"); }},
    {Kind::kSmooth, [](Builder& net, const Value& x) { return Combine(net, x, "operation: PROD"); }},
    {Kind::kSmooth, [](Builder& net, const Value& x) { return net.AddElementwise("type: 'Dropout'", x); }},
    {Kind::kSmooth, [](Builder& net, const Value& x) { return net.AddElementwise("type: 'Softmax'", x); }},
    {Kind::kSmooth, [](Builder& net, const Value& x) { return net.Add("type: 'Split'", {x}, x.shape); }},
    {Kind::kSmooth,
     [](Builder& net, const Value& x) { return net.Add("type: 'TestFormat' propagate_down: false", {x}, x.shape); }},
    {Kind::kKinked, Rectify},
    {Kind::kKinked, Fold},
    {Kind::kKinked, Accuracy},
    {Kind::kKinked, TakeLargest},
    {Kind::kKinked, [](Builder& net, const Value& x) { return Rectify(net, Normalize(net, x)); }},
    {Kind::kKinked, [](Builder& net, const Value& x) { return Rectify(net, Residual(net, x)); }},
    {Kind::kKinked, [](Builder& net, const Value& x) { return Pool(net, x, "MAX"); }},
    {Kind::kKinked, [](Builder& net, const Value& x) { return Combine(net, x, "operation: MAX"); }},
};

}  // namespace

std::string RandomNet(std::uint64_t seed, bool with_kinks) {
  Builder net(seed);
  const std::string header = net.Sometimes("force_backward: true\n", 2);
  net.AddInput({2 + net.Below(2), net.Channels(), 3 + net.Below(3), 3 + net.Below(3)});
  for (std::int64_t remaining = 3 + net.Below(10); remaining > 0;) {
    const MenuEntry& entry = kMenu[net.Below(std::ssize(kMenu))];
    if (entry.kind == Kind::kKinked && !with_kinks) continue;
    entry.add(net, net.Pick());
    --remaining;
  }
  Loss(net, net.Pick());
  return header + net.text();
}

}  // namespace framework::test

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>

#include "framework/kit/layer_test.hpp"
#include "framework/kit/random.hpp"
#include "layer_test/nets.hpp"

namespace framework::test {
namespace {

constexpr float kStep = 0.01F;           // The step of a finite difference.
constexpr float kClearance = 4 * kStep;  // How far inputs stay from a kink or a tie.
constexpr double kDifferenceTolerance = 5e-3;
constexpr std::int64_t kMostProbes = 200;  // The most elements of a blob that are probed.

// Inputs and parameters are exact in the narrow types, so what remains is the rounding of a few results: 2^-11 each in
// tf32 and fp16, and 2^-8 in bf16.
double Tolerance(Precision precision) {
  if (precision == Precision::kFp32) return 1e-4;
  return precision == Precision::kBf16 ? 2e-2 : 3e-3;
}

// One way to build and feed the net.
struct Variant {
  Precision precision = Precision::kFp32;
  bool in_place = false;
};

class Checker {
 public:
  Checker(std::string_view layer, LayerCheck check) : layer_(layer), check_(std::move(check)) {}

  void CheckGradients() const;
  void CheckAgainstReference(const Variant& variant) const;
  bool CanRunInPlace() const;

 private:
  void Require(const std::string& difference, const std::string& context) const;
  std::unique_ptr<Net> Build(const PlanOptions& plan, bool in_place = false) const;
  void FeedInputs(const Net& net, std::uint64_t seed, Precision precision, bool resized) const;
  std::vector<Tensors> RunPasses(const PlanOptions& plan, const Variant& variant, bool rebuild) const;

  std::string layer_;
  LayerCheck check_;
};

void Checker::Require(const std::string& difference, const std::string& context) const {
  if (difference.empty()) return;
  std::string shapes;
  for (const Bottom& bottom : check_.bottoms) shapes += Text(" (", ToString(bottom.shape), ')');
  throw Error(Text("the layer { ", layer_, " } fails on", shapes, ": ", context, ": ", difference));
}

// Input xI goes through a format layer to bottomI, unless it holds labels.
std::unique_ptr<Net> Checker::Build(const PlanOptions& plan, bool in_place) const {
  std::string text = check_.has_gradient ? "force_backward: true\n" : "";
  std::vector<std::string> bottoms = Numbered("x", check_.bottoms.size());
  for (std::size_t i = 0; i < bottoms.size(); ++i) {
    text += InputLayer(bottoms[i], check_.bottoms[i].shape);
    if (check_.bottoms[i].classes > 0) continue;
    const std::string formatted = i == 0 && in_place ? "y0" : Text("bottom", i);
    text += FormatLayer(std::exchange(bottoms[i], formatted), formatted);
  }
  return MakeNet(text + LayerText(layer_, bottoms, Numbered("y", check_.tops)), {.phase = check_.phase, .plan = plan});
}

// Spaces the values of all the inputs evenly, keeping their order.
void SpreadApart(const std::vector<float*>& values) {
  std::vector<float*> order = values;
  std::ranges::sort(order, [](const float* a, const float* b) { return *a < *b; });
  const float middle = static_cast<float>(order.size()) / 2;
  for (std::size_t rank = 0; rank < order.size(); ++rank)
    *order[rank] = (static_cast<float>(rank) - middle) * kClearance;
}

void Checker::FeedInputs(const Net& net, std::uint64_t seed, Precision precision, bool resized) const {
  std::vector<Tensor> inputs;
  std::vector<float*> continuous;
  inputs.reserve(check_.bottoms.size());
  for (const Bottom& bottom : check_.bottoms) {
    const Shape& shape = resized ? *bottom.next_shape : bottom.shape;
    const std::uint64_t key = DeriveSeed(seed, inputs.size());
    if (bottom.classes > 0) {
      inputs.push_back(Uniform(shape, key, 0, static_cast<float>(bottom.classes)));
      for (float& label : inputs.back().values) label = std::floor(label);
    } else {
      inputs.push_back(Uniform(shape, key, bottom.low, bottom.high));
      for (float& value : inputs.back().values) continuous.push_back(&value);
    }
  }
  if (check_.distinct) SpreadApart(continuous);
  if (check_.kink) {
    for (float* value : continuous) *value += std::copysign(kClearance, *value - *check_.kink);
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    SetValues(net.blob(Text('x', i)), check_.bottoms[i].classes > 0 ? inputs[i] : ExactIn(precision, inputs[i]));
  }
}

// The function whose gradient a backward pass from OutputGradient gives. Every evaluation draws the same random
// numbers and starts from the same statistics.
class Objective {
 public:
  explicit Objective(Net& net) : net_(net), parameters_(ParameterValues(net)) {}

  // Evaluates the function with `step` added to one element of an input or a parameter.
  double Evaluate(Blob& blob, std::int64_t index, float step) {
    const float original = blob.cpu_data()[index];
    blob.mutable_cpu_data()[index] = original + step;
    net_.Seek(0);
    net_.Forward();
    double sum = 0;
    for (const int id : net_.output_ids()) {
      const auto [weights, is_new] = weights_.try_emplace(id);
      if (is_new) weights->second = OutputGradient(net_, id, 0).values;
      const float* values = net_.blobs()[id]->cpu_data();
      for (const float weight : weights->second) sum += static_cast<double>(weight) * *values++;
    }
    blob.mutable_cpu_data()[index] = original;
    Restore();
    return sum;
  }

  void Restore() {
    for (const auto& [name, values] : parameters_) SetValues(Parameter(net_, name), values);
  }

  // Returns `gradient`, with a sample of its elements replaced by central differences.
  Tensor Differences(Blob& blob, Tensor gradient) {
    RandomStream random(0, 0);
    for (std::int64_t probe = 0; probe < std::min(blob.count(), kMostProbes); ++probe) {
      const std::int64_t i = blob.count() <= kMostProbes ? probe : random.Below(blob.count());
      gradient.values[i] = static_cast<float>((Evaluate(blob, i, kStep) - Evaluate(blob, i, -kStep)) / (2 * kStep));
    }
    return gradient;
  }

 private:
  Net& net_;
  Tensors parameters_;
  std::map<int, std::vector<float>> weights_;
};

void Checker::CheckGradients() const {
  const auto net = Build(Unplanned());
  RandomizeParameters(*net, 0);
  FeedInputs(*net, 0, Precision::kFp32, false);
  for (int i = 0; i < std::ssize(check_.bottoms); ++i) {  // Fill in known values, for Backward to overwrite.
    if (check_.bottoms[i].classes > 0 || !net->layers().back()->HasGradient(i)) continue;
    std::ranges::fill(net->blob(Text("bottom", i)).mutable_gradients(), 1.F);
  }
  Objective objective(*net);
  const Tensors first = RunPass(*net, 0);
  objective.Restore();

  // Run the same pass again, over the gradients that the first one left.
  Tensors expected = first;
  for (const std::string& name : ParameterNames(*net)) {
    for (float& value : expected["parameter_gradient " + name].values) value *= 2;
  }
  net->Seek(0);
  Require(Difference(RunPass(*net, 0), expected, Tolerance(Precision::kFp32)),
          "Backward has to overwrite the bottoms' gradients and add to the parameters'");
  objective.Restore();

  const auto check = [&](Blob& blob, const std::string& name) {
    Require(Difference(first.at(name), objective.Differences(blob, first.at(name)), kDifferenceTolerance),
            name + " differs from finite differences");
  };
  for (std::size_t i = 0; i < check_.bottoms.size(); ++i) {
    if (check_.bottoms[i].classes == 0) check(net->blob(Text('x', i)), Text("input_gradient x", i));
  }
  Layer& layer = *net->layers().back();
  for (std::size_t i = 0; i < layer.blobs().size(); ++i) {
    if (layer.is_learnable(i)) check(*layer.blobs()[i], Text("parameter_gradient ", layer.name(), '/', i));
  }
}

// Runs six passes, of which a GPU replays the last three, then two with other shapes, and one with the first shapes
// again. With `rebuild`, no state but the parameters survives a change of shape.
std::vector<Tensors> Checker::RunPasses(const PlanOptions& plan, const Variant& variant, bool rebuild) const {
  constexpr int kNewParameters = 4;
  constexpr int kResize = 6;
  constexpr int kResizeBack = 8;
  std::vector<Tensors> results;
  auto net = Build(plan, variant.in_place);
  for (int pass = 0; pass <= kResizeBack; ++pass) {
    const bool new_shape = pass == kResize || pass == kResizeBack;
    if (rebuild && new_shape) {
      net = Build(plan, variant.in_place);
      net->Seek(pass);
    }
    if (pass == 0 || pass == kNewParameters || new_shape) RandomizeParameters(*net, pass, variant.precision);
    if (pass % 2 == 0) net->ClearParamDiffs();
    FeedInputs(*net, pass, variant.precision, pass >= kResize && pass < kResizeBack);
    results.push_back(RunPass(*net, pass, variant.precision));
  }
  return results;
}

void Checker::CheckAgainstReference(const Variant& variant) const {
  const std::vector<Tensors> actual = RunPasses(Planned(variant.precision), variant, false);
  const OnCpu on_cpu;
  const std::vector<Tensors> expected = RunPasses(Unplanned(), {.precision = variant.precision}, true);
  for (std::size_t pass = 0; pass < actual.size(); ++pass) {
    // The floor is for a sum that happens to cancel, such as the gradient of a single bias.
    Require(Difference(actual[pass], expected[pass], Tolerance(variant.precision), 0.1),
            Text("pass ", pass, " differs from the CPU's, in ", ToString(variant.precision),
                 variant.in_place ? ", in place" : ""));
  }
}

bool Checker::CanRunInPlace() const {
  const auto net = Build(Unplanned());
  return check_.bottoms[0].classes == 0 && net->blob("y0").shape() == check_.bottoms[0].shape;
}

}  // namespace

void CheckLayer(std::string_view layer, LayerCheck check) {
  if (check.bottoms.empty()) check.bottoms.push_back({.shape = check.shape});
  for (Bottom& bottom : check.bottoms) {
    if (bottom.next_shape) continue;
    bottom.next_shape = bottom.shape;
    if (!bottom.shape.empty()) bottom.next_shape->front() += 2;
  }

  const Checker checker(layer, check);
  if (CurrentDevice() == Device::kCpu && check.has_gradient) checker.CheckGradients();
  const bool in_place = checker.CanRunInPlace();
  for (const Precision precision : {Precision::kFp32, Precision::kTf32, Precision::kBf16, Precision::kFp16}) {
    checker.CheckAgainstReference({.precision = precision});
    if (in_place) checker.CheckAgainstReference({.precision = precision, .in_place = true});
  }
}

}  // namespace framework::test

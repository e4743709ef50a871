#include "layer_test/nets.hpp"

#include <cmath>
#include <cstddef>
#include <utility>

#include "framework/compute/copy.hpp"
#include "framework/kit/random.hpp"

namespace framework::test {
namespace {

class TestFormatLayer final : public Layer {
 public:
  bool takes_fp16() const override { return true; }
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {
        .types = Types::kCompute, .layouts = Layouts::kFastest, .backward_reads = Reads::kNothing, .replayable = true};
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override { top[0]->ReshapeLike(*bottom[0]); }
  void Forward_cpu(const Blobs& bottom, const Blobs& top) override { CopyData(Device::kCpu, *bottom[0], *top[0]); }
  void Forward_gpu(const Blobs& bottom, const Blobs& top) override { CopyData(Device::kGpu, *bottom[0], *top[0]); }
  void Backward_cpu(const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) override {
    if (propagate_down[0]) CopyDiff(Device::kCpu, *top[0], *bottom[0]);
  }
  void Backward_gpu(const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) override {
    if (propagate_down[0]) CopyDiff(Device::kGpu, *top[0], *bottom[0]);
  }
};
REGISTER_LAYER("TestFormat", TestFormatLayer);

}  // namespace

PlanOptions Planned(Precision precision) {
  return {.precision = precision,
          .keep = std::vector<std::string>(),
          .fuses_at_any_size = true,
          .poison_dead_memory = true,
          .precision_applies_to_cpu = true};
}

PlanOptions Unplanned() { return {.optimize = false}; }

std::unique_ptr<Net> MakeNet(std::string_view text, NetOptions options) {
  options.phase = options.phase.value_or(caffe::TRAIN);
  options.seed = options.seed.value_or(1);
  return std::make_unique<Net>(ParseNet(text, "net.prototxt"), options);
}

std::string InputLayer(std::string_view name, const Shape& shape) {
  std::string sizes;
  for (const std::int64_t size : shape) sizes += Text("dim: ", size, ' ');
  return Text("layer { name: '", name, "' type: 'Input' top: '", name, "' input_param { shape { ", sizes, "} } }\n");
}

std::string FormatLayer(std::string_view bottom, std::string_view top) {
  return Text("layer { name: '", top, "' type: 'TestFormat' bottom: '", bottom, "' top: '", top, "' }\n");
}

std::string LayerText(std::string_view layer, const std::vector<std::string>& bottoms,
                      const std::vector<std::string>& tops) {
  std::string text = Text("layer { ", layer.starts_with("name:") ? "" : "name: 'layer' ");
  for (const std::string& bottom : bottoms) text += Text("bottom: '", bottom, "' ");
  for (const std::string& top : tops) text += Text("top: '", top, "' ");
  return Text(text, layer, "\n}\n");
}

std::vector<std::string> Numbered(std::string_view prefix, std::size_t count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (std::size_t i = 0; i < count; ++i) names.push_back(Text(prefix, i));
  return names;
}

std::vector<std::string> LayerNames(const Net& net) {
  std::vector<std::string> names;
  for (const auto& layer : net.layers()) names.push_back(layer->name());
  return names;
}

std::vector<std::string> BlobNames(const Net& net, const std::vector<int>& ids) {
  std::vector<std::string> names;
  names.reserve(ids.size());
  for (const int id : ids) names.push_back(net.blob_names()[id]);
  return names;
}

Blob& Parameter(const Net& net, std::string_view name) {
  const std::size_t slash = name.rfind('/');
  return *net.layer(name.substr(0, slash)).blobs().at(std::stoi(std::string(name.substr(slash + 1))));
}

std::vector<std::string> ParameterNames(const Net& net) {
  std::vector<std::string> names;
  for (const auto& layer : net.layers()) {
    for (std::size_t i = 0; i < layer->blobs().size(); ++i) names.push_back(Text(layer->name(), '/', i));
  }
  return names;
}

Tensors ParameterValues(const Net& net) {
  Tensors values;
  for (const std::string& name : ParameterNames(net)) values[name] = Values(Parameter(net, name));
  return values;
}

void RandomizeParameters(const Net& net, std::uint64_t seed, Precision precision) {
  for (const auto& layer : net.layers()) {
    for (std::size_t i = 0; i < layer->blobs().size(); ++i) {
      Blob& blob = *layer->blobs()[i];
      const std::uint64_t key = DeriveSeed(DeriveSeed(seed, layer->name()), i);
      const float bound = blob.num_axes() > 1 ? std::sqrt(3 / static_cast<float>(blob.count(1))) : 1;
      const bool learnable = layer->is_learnable(i);
      SetValues(blob,
                ExactIn(precision, Uniform(blob.shape(), key, learnable ? -bound : 0.5F, learnable ? bound : 1.5F)));
    }
  }
}

Tensor OutputGradient(const Net& net, int blob, std::uint64_t seed, Precision precision) {
  const Blob& output = *net.blobs()[blob];
  const float low = output.count() == 1 ? 0.5F : -1;  // A lone value near 0 would hide every error.
  return ExactIn(precision, Uniform(output.shape(), DeriveSeed(seed, net.blob_names()[blob]), low, 1));
}

Tensors RunPass(Net& net, std::uint64_t seed, Precision precision) {
  Tensors results;
  results["output (the loss)"] = {{}, {net.Forward()}};
  for (const int id : net.output_ids()) {
    results["output " + net.blob_names()[id]] = Values(*net.blobs()[id]);
    SetGradients(*net.blobs()[id], OutputGradient(net, id, seed, precision));
  }
  if (!net.plan_options().forward_only) net.Backward();
  for (const int id : net.input_ids()) results["input_gradient " + net.blob_names()[id]] = Gradients(*net.blobs()[id]);
  for (const std::string& name : ParameterNames(net)) {
    results["parameter " + name] = Values(Parameter(net, name));
    results["parameter_gradient " + name] = Gradients(Parameter(net, name));
  }
  return results;
}

}  // namespace framework::test

// Convolutions and matrix products ask for the fast format, most other layers take what they are given, and the rest
// get plain fp32. So nothing is narrowed unless its producer has asked for that, and labels and boxes never are.
#include <algorithm>
#include <span>
#include <utility>

#include "framework/compute/convolution/convolver.hpp"
#include "framework/compute/copy.hpp"
#include "framework/kit/element_types.hpp"
#include "framework/kit/portable.hpp"
#include "framework/net/plan/passes.hpp"

namespace framework {
namespace {

class ConvertFormat final : public Operation {
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  void Reshape(const Blobs& bottom, const Blobs& top) override { top[0]->ReshapeLike(*bottom[0]); }
  void Forward(Device device, const Blobs& bottom, const Blobs& top) override { CopyData(device, *bottom[0], *top[0]); }
  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    CopyDiff(device, *top[0], *bottom[0]);
  }
};

Format FormatFor(const Step& step, const Plan& plan) {
  const std::span formatted(step.bottoms.data(),
                            std::min<std::size_t>(step.bottoms.size(), step.traits.formatted_bottoms));
  DataType storage = StorageType(plan.options.precision);
  if (storage == DataType::kFloat16 && !step.layer->takes_fp16()) storage = DataType::kFloat;
  const auto narrow = [&](int id) { return plan.values[id].format.type == storage; };
  const auto channels_last = [&](int id) { return plan.values[id].format.layout == Layout::kChannelsLast; };

  Format format;
  if (step.traits.types == Types::kCompute ||
      (step.traits.types == Types::kAny && !formatted.empty() && std::ranges::all_of(formatted, narrow))) {
    format.type = storage;
  }
  if (step.traits.layouts == Layouts::kFastest ||
      (step.traits.layouts == Layouts::kAny && std::ranges::any_of(formatted, channels_last))) {
    format.layout = Layout::kChannelsLast;
  }
  return format;
}

// Makes the bottom a new value in that format, and returns the step that computes it.
Step Convert(Step& consumer, int bottom, Format format, Plan& plan) {
  const int from = consumer.bottoms[bottom];
  const int to = consumer.bottoms[bottom] = static_cast<int>(plan.values.size());
  plan.values.push_back({{.blob = std::make_shared<Blob>(plan.values[from].blob->shape())}, format, false, to, to});

  const std::shared_ptr<Operation> operation = std::make_shared<ConvertFormat>();
  const bool backward = consumer.propagate_down[bottom];
  return {{consumer.layer, {from}, {to}, backward, {backward}},
          operation,
          operation->traits(),
          consumer.declared,
          /*converts=*/true};
}

}  // namespace

void ChooseFormats(Plan& plan) {
  // Without oneDNN or tensor cores, the best kernels are for plain blobs.
  if (!(plan.device == Device::kCpu && kWithOnednn) && !Convolver::UsesTensorCores(*plan.context)) return;
  std::vector<Step> steps;
  for (Step& step : plan.steps) {
    const Format format = FormatFor(step, plan);
    for (int i = 0; i < std::ssize(step.bottoms); ++i) {
      const Format wanted = i < step.traits.formatted_bottoms ? format : Format{};
      if (plan.values[step.bottoms[i]].format != wanted) steps.push_back(Convert(step, i, wanted, plan));
    }
    for (int i = 0; i < std::min<std::ptrdiff_t>(std::ssize(step.tops), step.traits.formatted_tops); ++i) {
      plan.values[step.tops[i]].format = format;
    }
    steps.push_back(std::move(step));
  }
  plan.steps = std::move(steps);
}

}  // namespace framework

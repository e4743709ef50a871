#include "framework/net/run/loss_scaler.hpp"

#include <set>
#include <utility>

#include "framework/compute/copy.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/launch.hpp"

namespace framework {

LossScaler::LossScaler(Graph& graph) : graph_(graph) { *state_.Overwrite(Device::kCpu) = {}; }

Task LossScaler::Begin(const Plan& plan, bool gradients_are_zero) {
  const auto run = [this, &plan, gradients_are_zero] {
    for (const PlannedValue& value : plan.values) {
      if (value.loss_weight != 0) Scale(plan.device, *value.blob->diff_buffer(), /*inverse=*/false, value.loss_weight);
    }
    if (!gradients_are_zero) ScaleParameters(plan.device, /*inverse=*/false);
  };
  return {.run = run, .replayable = true};
}

Task LossScaler::Around(const Plan& plan, const Step& step, Task backward) {
  if (backward.replayable) return backward;
  backward.run = [this, &plan, &step, run = std::move(backward.run)] {
    std::set<Buffer*> diffs;
    for (const Blob* top : plan.BlobsOf(step.tops)) diffs.insert(top->diff_buffer().get());
    for (const auto& parameter : step.layer->blobs()) diffs.insert(parameter->diff_buffer().get());
    for (Buffer* diff : diffs) Scale(plan.device, *diff, /*inverse=*/true);
    run();
    for (std::size_t i = 0; i < step.bottoms.size(); ++i) {
      if (step.propagate_down[i]) diffs.insert(plan.values[step.bottoms[i]].blob->diff_buffer().get());
    }
    for (Buffer* diff : diffs) Scale(plan.device, *diff, /*inverse=*/false);
  };
  return backward;
}

Task LossScaler::End(const Plan& plan) {
  const auto run = [this, &plan] {
    ScaleParameters(plan.device, /*inverse=*/true);
    std::set<Buffer*> visible;
    for (const PlannedValue& value : plan.values) {
      if (value.loss_weight != 0) Fill(plan.device, *value.blob->diff_buffer(), value.loss_weight);
      if (value.diff_is_visible()) visible.insert(value.blob->diff_buffer().get());
    }
    for (const Step& step : plan.steps) {
      for (std::size_t i = 0; i < step.bottoms.size(); ++i) {
        Buffer* diff = plan.values[step.bottoms[i]].blob->diff_buffer().get();
        if (step.propagate_down[i] && visible.erase(diff) > 0) Scale(plan.device, *diff, /*inverse=*/true);
      }
    }
  };
  return {.run = run, .replayable = true};
}

Task LossScaler::Adjust(const Plan& plan) {
  const auto run = [this, device = plan.device] {
    Launch(device, Indices{1}, AdjustLossScale{graph_.context->status().Read(device), state_.Modify(device)});
  };
  return {.run = run, .replayable = true};
}

void LossScaler::Scale(Device device, Buffer& diff, bool inverse, float replacement) {
  WithType(diff.format(device).type, [&]<class T>() {
    Launch(device, Elements{diff.count()},
           ScaleDiff<T>{state_.Read(device), inverse, replacement, static_cast<T*>(diff.Modify(device))});
  });
}

void LossScaler::ScaleParameters(Device device, bool inverse) {
  const ParameterTable table = graph_.parameters.TableOfGradients(device);
  Launch(device, Indices{table.packs, kWide}, ScaleGradients{table, state_.Modify(device), inverse});
}

}  // namespace framework

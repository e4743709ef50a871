// Dynamic loss scaling around the backward half of a training pass. It all happens on the device, so it is part of the
// captured step. Before and after the pass, and wherever host code runs within it, gradients have their true values.
#pragma once

#include "framework/kit/array.hpp"
#include "framework/net/plan/plan.hpp"
#include "framework/net/run/loss_scale.hpp"
#include "framework/net/run/program.hpp"

namespace framework {

class LossScaler {
 public:
  explicit LossScaler(Graph& graph);

  static bool IsNeeded(const Plan& plan) {
    return plan.options.optimize && StorageType(plan.options.precision) == DataType::kFloat16;
  }

  // Multiplies the loss weights by the factor, and the parameters' gradients too unless they are zero.
  Task Begin(const Plan& plan, bool gradients_are_zero);
  // Wraps a step's backward task. A layer that is not replayable may ignore its top's diff, as many Python losses do.
  Task Around(const Plan& plan, const Step& step, Task backward);
  // Divides the factor out again, and notes whether anything has overflowed.
  Task End(const Plan& plan);
  // Comes after the update.
  Task Adjust(const Plan& plan);

  Array<LossScale>& state() { return state_; }

 private:
  void Scale(Device device, Buffer& diff, bool inverse, float replacement = 0);
  void ScaleParameters(Device device, bool inverse);

  Graph& graph_;
  Array<LossScale> state_{1};
};

}  // namespace framework

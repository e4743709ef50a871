// One step of a plan, bound to its blobs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/net/plan/plan.hpp"

namespace framework {

// Errors name the step's layer.
class StepRunner {
 public:
  StepRunner(const Step& step, const Plan& plan);

  const Step& step() const { return step_; }
  std::vector<StepRunner>& parts() { return parts_; }
  const Blobs& bottom() const { return bottom_; }
  const Blobs& top() const { return top_; }
  // The step covers the declared layers from first_layer() to step().declared, though perhaps not all between.
  int first_layer() const { return parts_.empty() ? step_.declared : parts_.front().step_.declared; }

  // Reshapes the layer if that is called for. Returns whether a replayable step's shapes have changed.
  bool Reshape();
  void Forward();
  // Throws if a blob has been reshaped since the forward pass.
  void CheckShapes() const;
  void Backward();

  // Returns whether the last forward pass ran the parts, whose saved state the backward pass then has to use.
  bool ran_as_parts() const { return ran_as_parts_; }
  void set_ran_as_parts(bool ran_as_parts) { ran_as_parts_ = ran_as_parts; }

 private:
  bool ShapesAreCurrent() const;
  void RememberShapes();
  static void WaitForFaults(bool& has_run);

  const Step& step_;
  Device device_;
  Blobs bottom_;
  Blobs top_;
  std::vector<Buffer*> overwritten_data_;  // What a replayable step writes in full, and does not read.
  std::vector<Buffer*> overwritten_diffs_;
  std::vector<Shape> shapes_;
  std::vector<StepRunner> parts_;
  bool ran_as_parts_ = false;
  bool has_run_forward_ = false;
  bool has_run_backward_ = false;
};

}  // namespace framework

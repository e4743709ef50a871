// Changes a net's weights by their gradients, and keeps the histories that the rule needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "framework/kit/array.hpp"
#include "framework/net.hpp"
#include "framework/solvers/rule.hpp"

namespace framework {

class Updater {
 public:
  Updater(const SolverDefinition& solver, Net& net);

  // Does the host's part of each update, which comes first. The gradients are multiplied by `gradient_scale`.
  void SetLearningRate(float learning_rate, float gradient_scale, std::int64_t iteration);
  // Does the device's part, which is replayable.
  void Apply();

  // Returns the histories as a solver state lists them: the first of every parameter, then the second.
  const std::vector<std::shared_ptr<Blob>>& history() const { return history_; }
  std::size_t history_bytes() const;
  bool HoldsSquares(std::size_t history_blob) const;

 private:
  const caffe::SolverParameter& param_;
  Net& net_;
  UpdateRule rule_;
  std::vector<std::shared_ptr<Blob>> history_;
  Array<StepSizes> sizes_{1};
  Array<float> clip_factor_{1};
};

}  // namespace framework

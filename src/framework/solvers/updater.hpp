// Changes a net's weights by their gradients, and keeps the histories that the rule needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "framework/net.hpp"
#include "framework/solvers/replica.hpp"
#include "framework/solvers/rule.hpp"

namespace framework {

class Updater {
 public:
  Updater(const SolverDefinition& solver, Net& net);

  // The host's part, before each update.
  void SetRate(float rate, std::int64_t iteration);
  void Apply();  // Replayable.

  // As a solver state lists them: the first history of every parameter, then the second.
  const std::vector<std::shared_ptr<Blob>>& history() const { return history_; }
  std::size_t history_bytes() const;
  bool HoldsSquares(std::size_t history_blob) const;

  // What makes the weights, gradients and histories the same on every rank.
  Replica& replica() { return replica_; }

 private:
  const caffe::SolverParameter& param_;
  Net& net_;
  UpdateRule rule_;
  std::vector<std::shared_ptr<Blob>> history_;
  Array<Rates> rates_{1};
  Array<float> clip_factor_{1};
  Replica replica_{param_, net_, history_};
};

}  // namespace framework

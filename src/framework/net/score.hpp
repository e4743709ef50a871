// The mean of a net's outputs over many batches: what a test reports.
#pragma once

#include <string>
#include <vector>

#include "framework/net.hpp"

namespace framework {

// One element of one output blob.
struct OutputValue {
  std::string name;
  float value = 0;
  float loss_weight = 0;
};

// "loss = 0.5 (* 1 = 0.5 loss)" or "accuracy = 0.9", as Caffe's log has it.
std::string ToString(const OutputValue& output);

// Every element of every output, as the last pass left them.
std::vector<OutputValue> CurrentOutputs(const Net& net);

// A running mean of a net's loss and outputs.
class Score {
 public:
  // Runs one forward pass and returns its outputs. `weight` is the batch's share, relative to the other batches.
  std::vector<OutputValue> AddBatch(Net& net, double weight = 1);

  float loss() const;
  std::vector<OutputValue> means() const;

 private:
  std::vector<OutputValue> outputs_;
  std::vector<double> sums_;
  double loss_ = 0;
  double weight_ = 0;
};

}  // namespace framework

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

// What one forward pass gave, wherever it ran.
struct PassResults {
  float loss = 0;
  std::vector<std::vector<float>> outputs;  // In the order of the net's output_ids.
};

PassResults ResultsOf(const Net& net, float loss);  // Of its last pass.

// A running mean of a net's loss and outputs. An output may change its size from batch to batch: each element is
// averaged over the batches that had it.
class Score {
 public:
  // Runs one forward pass and returns its outputs. `weight` is the batch's share, relative to the other batches.
  std::vector<OutputValue> AddBatch(Net& net, double weight = 1);
  void Add(const Net& net, const PassResults& results, double weight = 1);

  float loss() const { return loss_.value(); }
  std::vector<OutputValue> means() const;

 private:
  class Mean {
   public:
    void Add(double value, double weight) {
      sum_ += weight * value;
      weight_ += weight;
    }
    float value() const { return weight_ > 0 ? static_cast<float>(sum_ / weight_) : 0; }

   private:
    double sum_ = 0;
    double weight_ = 0;
  };

  struct Output {
    std::string name;
    float loss_weight = 0;
    std::vector<Mean> elements;
  };

  std::vector<Output> outputs_;
  Mean loss_;
};

}  // namespace framework

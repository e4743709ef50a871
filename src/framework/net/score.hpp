// What a test reports about a net's outputs over many batches.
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

// Returns "loss = 0.5 (* 1 = 0.5 loss)" or "accuracy = 0.9", as in Caffe's log.
std::string ToString(const OutputValue& output);

// Returns every element of every output, as the last pass left them.
std::vector<OutputValue> CurrentOutputs(const Net& net);

// Replaces the values of each large output by their mean, so that it takes one line of the log.
std::vector<OutputValue> Abridged(const std::vector<OutputValue>& outputs);

// What one forward pass gave, wherever it ran.
struct PassResults {
  float loss = 0;
  std::vector<std::vector<float>> outputs;  // In the order of the net's output_ids.
  std::vector<std::vector<float>> counts;   // For each output, what Layer::CountedItems gave.
};

PassResults ResultsOf(const Net& net, float loss);  // Returns the results of the net's last pass.

class RunningMean {
 public:
  void Add(double value, double weight) {
    sum_ += weight * value;
    weight_ += weight;
  }
  bool empty() const { return weight_ == 0; }
  float value() const { return weight_ > 0 ? static_cast<float>(sum_ / weight_) : 0; }

 private:
  double sum_ = 0;
  double weight_ = 0;
};

// One way to sum up a net's outputs and its loss.
class Score {
 public:
  virtual ~Score() = default;

  // `weight` is the batch's share, relative to the other batches.
  void Add(const Net& net, const PassResults& results, double weight = 1) {
    loss_.Add(results.loss, weight);
    AddOutputs(net, results, weight);
  }
  // Runs one forward pass, and adds its results.
  void AddBatch(Net& net, double weight = 1) { Add(net, ResultsOf(net, net.Forward()), weight); }

  virtual float loss() const { return loss_.value(); }
  virtual std::vector<OutputValue> Summarize() const = 0;

 private:
  virtual void AddOutputs(const Net& net, const PassResults& results, double weight) = 0;

  RunningMean loss_;
};

// The mean of each element. An output may change its size from batch to batch: each element is averaged over the
// batches that had it. A batch counts by the items that it has not ignored.
class MeanScore final : public Score {
 public:
  float loss() const override;  // An output with counts is weighted as in Summarize.
  std::vector<OutputValue> Summarize() const override;

 private:
  struct Output {
    std::string name;
    float loss_weight = 0;
    bool has_counts = false;  // Its layer says how many items each batch has not ignored.
    std::vector<RunningMean> elements;
  };

  void AddOutputs(const Net& net, const PassResults& results, double weight) override;

  std::vector<Output> outputs_;
  RunningMean other_losses_;  // The part of the loss that comes from no output with counts.
};

}  // namespace framework

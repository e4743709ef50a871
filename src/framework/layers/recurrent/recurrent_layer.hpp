// The base of RNN and LSTM. It loops over the time steps, and feeds the sums Wx x + b + Wstatic s + Wh h to a cell in
// each. Only Wh h has to wait for the previous step. Every other product, and the gradient of every weight, is one GEMM
// over all steps.
//
// The bottoms are x (T, N, ...), cont (T, N), optionally a static input s (N, ...), and with expose_hidden the initial
// states. The tops are the output (T, N, H), and with expose_hidden the final states. Each state is (1, N, H), and
// state 0 is h.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "framework/kit/portable_layer.hpp"
#include "framework/layers/recurrent/cells.hpp"

namespace framework {

class RecurrentLayer : public PortableLayer {
 public:
  Arity arity() const final;
  bool HasGradient(int bottom) const final { return bottom != 1; }
  void LayerSetUp(const Blobs& bottom, const Blobs& top) override;
  void Reshape(const Blobs& bottom, const Blobs& top) override;
  // This counts the sums and their gradients, previous_h_, and about two more arrays of that size for either cell.
  Footprint footprint(const Blobs& /*bottom*/, const Blobs& /*top*/) const final {
    return {.per_batch = (2 * sums_.count() + 3 * previous_h_.size()) * std::int64_t{sizeof(float)}};
  }
  std::span<Blob> carried_state() final {
    return fields().expose_hidden() || !has_cont() ? std::span<Blob>() : states_;
  }

 protected:
  enum class Form : std::uint8_t {
    kCaffe,
    kCtpn,  // The bottoms are x and optionally cont, and the bias is the last blob. Without cont, each pass starts at
            // 0.
  };

  // The cell takes `gates` sums for each unit, and carries `states` states from step to step.
  RecurrentLayer(int gates, int states, Form form = Form::kCaffe) : gates_(gates), form_(form), states_(states) {}

  using Cell = std::function<void(std::int64_t step, const float* sums, const StepOutput& output)>;
  using CellGradient = std::function<void(std::int64_t step, const float* sums, const StepGradient& dh, float* d_sums)>;
  // These two run the loop and manage h, whose values or gradients for all steps are in `hidden`. The cell has to
  // manage any further state.
  void RunSteps(Device device, const Blobs& bottom, const Blobs& top, Blob& hidden, const Cell& cell);
  void RunStepsBackward(Device device, const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom,
                        const Blob& hidden, const CellGradient& cell);

  // Sets the states to 0 if there is no cont to say where sequences start.
  void StartPass(Device device);
  // Without expose_hidden these two return the same blob, which carries the state from one pass to the next.
  const Blob& InitialState(const Blobs& bottom, int state) const;
  Blob& FinalState(const Blobs& top, int state);
  // Returns an array for a state's gradient on its way back through the steps. It starts as the final state's gradient.
  float* StartStateGradient(Device device, const Blobs& top, int state);
  // Returns the diff of an initial state's bottom, or null if that gradient is not needed.
  float* InitialStateGradient(Device device, const std::vector<bool>& propagate_down, const Blobs& bottom,
                              int state) const;

  // Project computes y = x W^T for `rows` rows, where W is blobs()[weights]. The other two compute its gradients.
  void Project(Device device, int weights, std::int64_t rows, const float* x, float* y, bool accumulate = false) const;
  void ProjectBackward(Device device, int weights, std::int64_t rows, const float* dy, float* dx) const;
  void AddWeightGradient(Device device, int weights, std::int64_t rows, const float* x, const float* dy) const;

  const caffe::RecurrentParameter& fields() const { return param().recurrent_param(); }
  std::int64_t steps() const { return steps_; }
  std::int64_t width() const { return fields().num_output(); }
  std::int64_t rows() const { return steps_ * streams_; }
  Indices units() const { return {streams_ * width(), kCellCost}; }  // The domain of one step's kernels.
  Continuation ContinuationAt(Device device, const Blobs& bottom, std::int64_t step) const;
  int hidden_weights() const { return form_ == Form::kCtpn ? 1 : has_static_input() ? 3 : 2; }  // The index of Wh.

 private:
  bool has_cont() const { return param().bottom_size() > 1; }
  int bias() const { return form_ == Form::kCtpn ? 2 : 1; }
  int exposed_states() const { return fields().expose_hidden() ? static_cast<int>(states_.size()) : 0; }
  bool has_static_input() const { return param().bottom_size() - exposed_states() == 3; }
  int StateBottom(int state) const { return param().bottom_size() - exposed_states() + state; }
  std::int64_t sum_width() const { return gates_ * width(); }
  void CheckAxes(const Blobs& bottom) const;
  void CheckSizes(const Blobs& bottom) const;
  void SumInputs(Device device, const Blobs& bottom);
  void SumInputsBackward(Device device, const std::vector<bool>& propagate_down, const Blobs& bottom);

  int gates_;
  Form form_;
  std::int64_t steps_ = 0;
  std::int64_t streams_ = 0;
  std::vector<Blob> states_;
  Blob sums_;                // (T, N, gates H).
  Blob static_sums_;         // (N, gates H): what the static input adds to every step.
  Array<float> previous_h_;  // (T, N, H): the h that each step starts from, multiplied by the step's cont.
};

}  // namespace framework

// What RNN and LSTM share: a loop over time steps, each of which feeds Wx x + b + Wstatic s + Wh h to a cell.
// Only Wh h has to wait for the step before. Every other product, and every weight's gradient, covers all steps at
// once.
//
// Bottoms: x (T, N, ...), cont (T, N), perhaps a static input s (N, ...), and with expose_hidden the initial states.
// Tops: the output (T, N, H), and with expose_hidden the final states. A state is (1, N, H), and state 0 is h.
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
  // The sums and their gradients, the inherited h, and about two more arrays of that size in either kind of cell.
  Footprint footprint(const Blobs& /*bottom*/, const Blobs& /*top*/) const final {
    return {.per_batch = (2 * sums_.count() + 3 * inherited_.size()) * std::int64_t{sizeof(float)}};
  }
  std::span<Blob> carried_state() final { return fields().expose_hidden() ? std::span<Blob>() : states_; }

 protected:
  // A cell takes `gates` sums for each unit.
  RecurrentLayer(int gates, int states) : gates_(gates), states_(states) {}

  using Cell = std::function<void(std::int64_t step, const float* sums, const StepOutput& output)>;
  using CellGradient = std::function<void(std::int64_t step, const float* sums, const StepGradient& dh, float* d_sums)>;
  // These see to h, whose values or gradients for all steps are in `hidden`. Further states are the cell's business.
  void RunSteps(Device device, const Blobs& bottom, const Blobs& top, Blob& hidden, const Cell& cell);
  void RunStepsBack(Device device, const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom,
                    const Blob& hidden, const CellGradient& cell);

  // Without expose_hidden these are one blob, which carries the state from a pass to the next.
  const Blob& InitialState(const Blobs& bottom, int state) const;
  Blob& FinalState(const Blobs& top, int state);
  // Room for a state's gradient on its way back through the steps. It starts as that of the final state.
  float* StartStateGradient(Device device, const Blobs& top, int state);
  // Null if it is not wanted.
  float* InitialStateGradient(Device device, const std::vector<bool>& propagate_down, const Blobs& bottom,
                              int state) const;

  // y = x W' for `rows` rows, with W the parameter of that index; and the two gradients of that.
  void Project(Device device, int weights, std::int64_t rows, const float* x, float* y, bool accumulate = false) const;
  void ProjectBack(Device device, int weights, std::int64_t rows, const float* dy, float* dx) const;
  void AddWeightGradient(Device device, int weights, std::int64_t rows, const float* x, const float* dy) const;

  const caffe::RecurrentParameter& fields() const { return param().recurrent_param(); }
  std::int64_t steps() const { return steps_; }
  std::int64_t width() const { return fields().num_output(); }
  std::int64_t rows() const { return steps_ * streams_; }
  Indices units() const { return {streams_ * width(), kCellCost}; }  // Of one step.
  Continuation ContinuationAt(Device device, const Blobs& bottom, std::int64_t step) const;
  int hidden_weights() const { return has_static_input() ? 3 : 2; }  // The index of Wh.

 private:
  int exposed_states() const { return fields().expose_hidden() ? static_cast<int>(states_.size()) : 0; }
  bool has_static_input() const { return param().bottom_size() - exposed_states() == 3; }
  int StateBottom(int state) const { return param().bottom_size() - exposed_states() + state; }
  std::int64_t sum_width() const { return gates_ * width(); }
  void CheckAxes(const Blobs& bottom) const;
  void CheckSizes(const Blobs& bottom) const;
  void SumInputs(Device device, const Blobs& bottom);
  void SumInputsBack(Device device, const std::vector<bool>& propagate_down, const Blobs& bottom);

  int gates_;
  std::int64_t steps_ = 0;
  std::int64_t streams_ = 0;
  std::vector<Blob> states_;
  Blob sums_;               // (T, N, gates H).
  Blob static_sums_;        // (N, gates H): what the static input adds to every step.
  Array<float> inherited_;  // (T, N, H): the h that each step starts from, times its cont.
};

}  // namespace framework

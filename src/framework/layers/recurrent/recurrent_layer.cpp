#include "framework/layers/recurrent/recurrent_layer.hpp"

#include "framework/compute/bias.hpp"
#include "framework/compute/copy.hpp"
#include "framework/core/buffer.hpp"
#include "framework/core/units.hpp"
#include "framework/kit/gemm.hpp"

namespace framework {
namespace {

constexpr int kInputWeights = 0;
constexpr int kStaticWeights = 2;
constexpr int kStaticBottom = 2;

}  // namespace

Arity RecurrentLayer::arity() const {
  if (form_ == Form::kCtpn) return {1, 2, 1, 1};
  const int states = exposed_states();
  return {2 + states, 3 + states, 1 + states, 1 + states};
}

void RecurrentLayer::LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) {
  if (width() == 0) FailField("recurrent_param.num_output", " is 0 or missing; use 1 or more");
  CheckAxes(bottom);
  AddParameter({sum_width(), bottom[0]->count(2)}, fields().weight_filler());
  if (form_ == Form::kCtpn) {
    if (fields().expose_hidden()) FailField("recurrent_param.expose_hidden", " needs the type LSTM");
    AddParameter({sum_width(), width()}, fields().weight_filler());
    AddParameter({sum_width()}, fields().bias_filler());
    return;
  }
  AddParameter({sum_width()}, fields().bias_filler());
  if (has_static_input()) AddParameter({sum_width(), bottom[kStaticBottom]->count(1)}, fields().weight_filler());
  AddParameter({sum_width(), width()}, fields().weight_filler());
}

void RecurrentLayer::CheckAxes(const Blobs& bottom) const {
  const Blob& x = *bottom[0];
  if (x.num_axes() < 2 || x.shape(0) == 0) {
    Fail(Describe(bottom, 0), " is not a sequence; give it the shape T x N x ..., for T time steps of N streams");
  }
  if (!has_cont()) return;
  const Blob& cont = *bottom[1];
  if (cont.num() != x.shape(0) || cont.count() != x.count(0, 2)) {
    Fail(Describe(bottom, 1), " has to be ", ToString({x.shape(0), x.shape(1)}), ", like the first two axes of ",
         Describe(bottom, 0), "; it holds 0 where a sequence starts, and 1 elsewhere");
  }
  if (has_static_input() && (bottom[kStaticBottom]->num_axes() == 0 || bottom[kStaticBottom]->num() != x.shape(1))) {
    Fail("the static input, ", Describe(bottom, kStaticBottom), ", needs an item for each of ",
         Plural(x.shape(1), "stream"), fields().expose_hidden() ? "" : "; if it is a state, set expose_hidden");
  }
}

void RecurrentLayer::CheckSizes(const Blobs& bottom) const {
  const auto check_inputs = [&](int index, int first_axis, int weights) {
    if (bottom[index]->count(first_axis) == blobs()[weights]->shape(1)) return;
    Fail(Describe(bottom, index), " has ", bottom[index]->count(first_axis), " values from axis ", first_axis,
         " on, but the weights were made for ", blobs()[weights]->shape(1), "; only the axes before it can change");
  };
  check_inputs(0, 2, kInputWeights);
  if (has_static_input()) check_inputs(kStaticBottom, 1, kStaticWeights);
  const Shape state_shape = {1, bottom[0]->shape(1), width()};
  for (int state = 0; state < exposed_states(); ++state) {
    if (bottom[StateBottom(state)]->shape() == state_shape) continue;
    Fail("the initial state, ", Describe(bottom, StateBottom(state)), ", has to be ", ToString(state_shape),
         ": 1 x streams x num_output");
  }
}

void RecurrentLayer::Reshape(const Blobs& bottom, const Blobs& top) {
  CheckAxes(bottom);
  CheckSizes(bottom);
  steps_ = bottom[0]->shape(0);
  streams_ = bottom[0]->shape(1);
  const Shape state_shape = {1, streams_, width()};
  for (Blob& state : states_) {
    if (state.shape() == state_shape) continue;
    state.Reshape(state_shape);
    state.data_buffer()->Clear();  // A batch of another size holds other streams, so the old state is void.
  }
  sums_.Reshape({steps_, streams_, sum_width()});
  if (has_static_input()) static_sums_.Reshape({streams_, sum_width()});
  previous_h_.Resize(rows() * width());
  top[0]->Reshape({steps_, streams_, width()});
  for (int state = 0; state < exposed_states(); ++state) top[1 + state]->Reshape(state_shape);
}

void RecurrentLayer::SumInputs(Device device, const Blobs& bottom) {
  Project(device, kInputWeights, rows(), bottom[0]->data(device), sums_.mutable_data(device));
  AddBias(device, *blobs()[bias()], {rows(), sum_width()}, sums_);
  if (!has_static_input()) return;
  Project(device, kStaticWeights, streams_, bottom[kStaticBottom]->data(device), static_sums_.mutable_data(device));
  AddBias(device, static_sums_, {steps_, static_sums_.count()}, sums_);
}

void RecurrentLayer::SumInputsBackward(Device device, const std::vector<bool>& propagate_down, const Blobs& bottom) {
  const auto backward_to = [&](const Blob& sums, std::int64_t count, int weights, int index) {
    AddWeightGradient(device, weights, count, bottom[index]->data(device), sums.diff(device));
    if (propagate_down[index]) {
      ProjectBackward(device, weights, count, sums.diff(device), bottom[index]->mutable_diff(device));
    }
  };
  backward_to(sums_, rows(), kInputWeights, 0);
  if (param_propagate_down(bias()))
    AddBiasGradient(device, sums_, {rows(), sum_width()}, *blobs()[bias()], workspace());
  if (!has_static_input()) return;
  Fill(device, *static_sums_.diff_buffer(), 0);
  AddBiasGradient(device, sums_, {steps_, static_sums_.count()}, static_sums_, workspace());
  backward_to(static_sums_, streams_, kStaticWeights, kStaticBottom);
}

void RecurrentLayer::RunSteps(Device device, const Blobs& bottom, const Blobs& top, Blob& hidden, const Cell& cell) {
  SumInputs(device, bottom);
  const std::int64_t size = units().count;
  float* sums = sums_.mutable_data(device);
  float* h = hidden.mutable_data(device);
  float* previous_h = previous_h_.Overwrite(device);
  Launch(device, units(),
         CarryState{InitialState(bottom, 0).data(device), previous_h, ContinuationAt(device, bottom, 0)});
  float* final_h = FinalState(top, 0).mutable_data(device);
  for (std::int64_t step = 0; step < steps_; ++step) {
    float* own_sums = sums + step * size * gates_;
    Project(device, hidden_weights(), streams_, previous_h + step * size, own_sums, /*accumulate=*/true);
    float* next_h = step + 1 < steps_ ? previous_h + (step + 1) * size : final_h;
    cell(step, own_sums, {h + step * size, next_h, ContinuationAt(device, bottom, step + 1)});
  }
}

void RecurrentLayer::RunStepsBackward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                                      const Blobs& bottom, const Blob& hidden, const CellGradient& cell) {
  const std::int64_t size = units().count;
  const float* sums = sums_.data(device);
  const float* dh = hidden.diff(device);
  float* d_sums = sums_.mutable_diff(device);
  float* d_next_h = StartStateGradient(device, top, 0);
  float* d_initial = InitialStateGradient(device, propagate_down, bottom, 0);
  for (std::int64_t step = steps_ - 1; step >= 0; --step) {
    const std::int64_t start = step * size * gates_;
    cell(step, sums + start, {dh + step * size, d_next_h, ContinuationAt(device, bottom, step + 1)}, d_sums + start);
    if (step > 0 || d_initial != nullptr) ProjectBackward(device, hidden_weights(), streams_, d_sums + start, d_next_h);
  }
  if (d_initial != nullptr) {
    Launch(device, units(), CarryState{d_next_h, d_initial, ContinuationAt(device, bottom, 0)});
  }
  AddWeightGradient(device, hidden_weights(), rows(), previous_h_.Read(device), d_sums);
  SumInputsBackward(device, propagate_down, bottom);
}

void RecurrentLayer::StartPass(Device device) {
  if (has_cont()) return;
  for (const Blob& state : states_) Fill(device, *state.data_buffer(), 0);
}

const Blob& RecurrentLayer::InitialState(const Blobs& bottom, int state) const {
  return fields().expose_hidden() ? *bottom[StateBottom(state)] : states_[state];
}

Blob& RecurrentLayer::FinalState(const Blobs& top, int state) {
  return fields().expose_hidden() ? *top[1 + state] : states_[state];
}

float* RecurrentLayer::StartStateGradient(Device device, const Blobs& top, int state) {
  if (fields().expose_hidden()) {
    CopyDiff(device, *top[1 + state], states_[state]);
  } else {
    Fill(device, *states_[state].diff_buffer(), 0);
  }
  return states_[state].mutable_diff(device);
}

float* RecurrentLayer::InitialStateGradient(Device device, const std::vector<bool>& propagate_down, const Blobs& bottom,
                                            int state) const {
  const bool wanted = fields().expose_hidden() && propagate_down[StateBottom(state)];
  return wanted ? bottom[StateBottom(state)]->mutable_diff(device) : nullptr;
}

// The state after the last step is left unchanged, because the cont that applies to it comes with the next pass.
Continuation RecurrentLayer::ContinuationAt(Device device, const Blobs& bottom, std::int64_t step) const {
  return {step < steps_ && has_cont() ? bottom[1]->data(device) + step * streams_ : nullptr, width()};
}

void RecurrentLayer::Project(Device device, int weights, std::int64_t rows, const float* x, float* y,
                             bool accumulate) const {
  const Blob& w = *blobs()[weights];
  const GemmProblem product{.m = rows,
                            .n = w.shape(0),
                            .k = w.shape(1),
                            .transpose_b = true,
                            .accumulate = accumulate,
                            .tf32 = context().tensor_cores()};
  Gemm(device, workspace(), product, x, w.data(device), y);
}

void RecurrentLayer::ProjectBackward(Device device, int weights, std::int64_t rows, const float* dy, float* dx) const {
  const Blob& w = *blobs()[weights];
  const GemmProblem product{.m = rows, .n = w.shape(1), .k = w.shape(0), .tf32 = context().tensor_cores()};
  Gemm(device, workspace(), product, dy, w.data(device), dx);
}

void RecurrentLayer::AddWeightGradient(Device device, int weights, std::int64_t rows, const float* x,
                                       const float* dy) const {
  if (!param_propagate_down(weights)) return;
  Blob& w = *blobs()[weights];
  const GemmProblem product{.m = w.shape(0),
                            .n = w.shape(1),
                            .k = rows,
                            .transpose_a = true,
                            .accumulate = true,
                            .tf32 = context().tensor_cores()};
  Gemm(device, workspace(), product, dy, x, w.mutable_diff(device));
}

}  // namespace framework

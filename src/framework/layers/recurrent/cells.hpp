// The kernels for one time step of a recurrent layer. All of them run over Indices, one for each of the `width` units
// of each stream in the batch. `sums` always means pre-activations: the weighted sums before the sigmoid or tanh.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/math.hpp"

namespace framework {

inline constexpr std::int64_t kCellCost = 16;  // The cost of one unit for Indices. Exponentials are slow.

// The factor by which each stream's state is multiplied before a step: 0 where a sequence starts, and 1 inside one.
struct Continuation {
  const float* cont = nullptr;  // Null stands for all ones.
  std::int64_t width = 1;

  // A new sequence starts from exactly 0, even if the old state is NaN.
  HOST_DEVICE float Apply(std::int64_t unit, float state) const {
    if (cont == nullptr) return state;
    TakeCoordinate(unit, width);
    return cont[unit] == 0 ? 0 : cont[unit] * state;
  }
};

// Copies a state or its gradient, and applies the continuation.
struct CarryState {
  const float* from;
  float* to;
  Continuation continuation = {};

  HOST_DEVICE void operator()(std::int64_t i) const { to[i] = continuation.Apply(i, from[i]); }
};

// Writes a step's h both to the output and to the next step's input, which saves the next step a kernel launch.
struct StepOutput {
  float* h;
  float* next_h = nullptr;
  Continuation next = {};

  HOST_DEVICE void Put(std::int64_t i, float value) const {
    h[i] = value;
    if (next_h != nullptr) next_h[i] = next.Apply(i, value);
  }
};

// Sums the gradients of a step's h that come from the output and from the next step.
struct StepGradient {
  const float* dh;
  const float* d_next_h = nullptr;
  Continuation next = {};

  HOST_DEVICE float At(std::int64_t i) const {
    return d_next_h == nullptr ? dh[i] : dh[i] + next.Apply(i, d_next_h[i]);
  }
};

// `sums` may be the same array as the output.
struct TanhStep {
  const float* sums;
  StepOutput output;

  HOST_DEVICE void operator()(std::int64_t i) const { output.Put(i, tanhf(sums[i])); }
};

struct TanhStepGradient {
  const float* h;
  StepGradient dh;
  float* d_sums;

  HOST_DEVICE void operator()(std::int64_t i) const { d_sums[i] = dh.At(i) * (1 - h[i] * h[i]); }
};

// One step of an LSTM (Hochreiter and Schmidhuber, 1997):
//
//   c = forget previous_c + input candidate
//   h = output tanh(c)
//
// The candidate is the tanh of its sum, and each other gate is a sigmoid. A stream's sums are four rows of `width`, in
// the order of the members of Gates.
struct LstmCell {
  static constexpr int kGates = 4;

  const float* sums;
  const float* previous_c;
  Continuation continuation;

  struct Gates {
    float input;
    float forget;
    float output;
    float candidate;
  };

  HOST_DEVICE std::int64_t SumIndex(std::int64_t unit, int gate) const {
    const std::int64_t column = TakeCoordinate(unit, continuation.width);
    return (unit * kGates + gate) * continuation.width + column;
  }
  HOST_DEVICE Gates GatesOf(std::int64_t i) const {
    return {Logistic(sums[SumIndex(i, 0)]), Logistic(sums[SumIndex(i, 1)]), Logistic(sums[SumIndex(i, 2)]),
            tanhf(sums[SumIndex(i, 3)])};
  }
  HOST_DEVICE float PreviousCell(std::int64_t i) const { return continuation.Apply(i, previous_c[i]); }
  HOST_DEVICE float State(std::int64_t i, const Gates& gates) const {
    return gates.forget * PreviousCell(i) + gates.input * gates.candidate;
  }
};

struct LstmStep {
  LstmCell cell;
  float* c;
  StepOutput output;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const LstmCell::Gates gates = cell.GatesOf(i);
    c[i] = cell.State(i, gates);
    output.Put(i, gates.output * tanhf(c[i]));
  }
};

// The gates are computed again, which is cheaper than storing them. `d_previous_c` and `d_sums` may each be null, and
// `d_previous_c` may be the same array as `dc`.
struct LstmStepGradient {
  LstmCell cell;
  const float* dc;
  StepGradient dh;
  float* d_previous_c;
  float* d_sums;
  float limit = 0;  // If it is above 0, each of `d_sums` is clamped to this magnitude.

  HOST_DEVICE void Put(std::int64_t unit, int gate, float gradient) const {
    d_sums[cell.SumIndex(unit, gate)] = limit > 0 ? Min(Max(gradient, -limit), limit) : gradient;
  }

  HOST_DEVICE void operator()(std::int64_t i) const {
    const LstmCell::Gates gates = cell.GatesOf(i);
    const float tanh_c = tanhf(cell.State(i, gates));
    const float total_dh = dh.At(i);
    const float total_dc = dc[i] + total_dh * gates.output * (1 - tanh_c * tanh_c);
    if (d_previous_c != nullptr) d_previous_c[i] = cell.continuation.Apply(i, total_dc * gates.forget);
    if (d_sums == nullptr) return;
    Put(i, 0, total_dc * gates.candidate * gates.input * (1 - gates.input));
    Put(i, 1, total_dc * cell.PreviousCell(i) * gates.forget * (1 - gates.forget));
    Put(i, 2, total_dh * tanh_c * gates.output * (1 - gates.output));
    Put(i, 3, total_dc * gates.input * (1 - gates.candidate * gates.candidate));
  }
};

}  // namespace framework

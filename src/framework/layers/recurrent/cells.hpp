// One time step of a recurrent layer. Every kernel is over Indices: the `width` units of each stream in the batch.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/math.hpp"

namespace framework {

inline constexpr std::int64_t kCellCost = 16;  // For Indices: exponentials are slow.

// Each stream's factor on the state that it brings to a step: 0 where a sequence starts, and 1 inside one.
struct Continuation {
  const float* cont = nullptr;  // Null for all ones.
  std::int64_t width = 1;

  // A new sequence inherits nothing, not even a NaN.
  HOST_DEVICE float Of(std::int64_t unit, float state) const {
    if (cont == nullptr) return state;
    TakeCoordinate(unit, width);
    return cont[unit] == 0 ? 0 : cont[unit] * state;
  }
};

// Copies a state, or its gradient.
struct CarryState {
  const float* from;
  float* to;
  Continuation continuation = {};

  HOST_DEVICE void operator()(std::int64_t i) const { to[i] = continuation.Of(i, from[i]); }
};

// Where a step's h goes: to the output, and on to the next step, which saves that a kernel.
struct StepOutput {
  float* h;
  float* handed_on = nullptr;
  Continuation next = {};

  HOST_DEVICE void Put(std::int64_t i, float value) const {
    h[i] = value;
    if (handed_on != nullptr) handed_on[i] = next.Of(i, value);
  }
};

// The gradient of h, from both of those places.
struct StepGradient {
  const float* dh;
  const float* handed_back = nullptr;
  Continuation next = {};

  HOST_DEVICE float At(std::int64_t i) const {
    return handed_back == nullptr ? dh[i] : dh[i] + next.Of(i, handed_back[i]);
  }
};

// `sums` may be the output.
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

// c = forget c_before + input candidate, and h = output tanh(c). Hochreiter and Schmidhuber, 1997.
// A stream's sums are four rows of `width`, in the order of the members of Gates.
struct LstmCell {
  static constexpr int kGates = 4;

  const float* sums;
  const float* c_before;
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
  HOST_DEVICE float Inherited(std::int64_t i) const { return continuation.Of(i, c_before[i]); }
  HOST_DEVICE float State(std::int64_t i, const Gates& gates) const {
    return gates.forget * Inherited(i) + gates.input * gates.candidate;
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

// The gates are computed again, which is cheaper than storing them. Either result may be null; `dc_before` may be `dc`.
struct LstmStepGradient {
  LstmCell cell;
  const float* dc;
  StepGradient dh;
  float* dc_before;
  float* d_sums;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const LstmCell::Gates gates = cell.GatesOf(i);
    const float squashed = tanhf(cell.State(i, gates));
    const float by_h = dh.At(i);
    const float by_c = dc[i] + by_h * gates.output * (1 - squashed * squashed);
    if (dc_before != nullptr) dc_before[i] = cell.continuation.Of(i, by_c * gates.forget);
    if (d_sums == nullptr) return;
    d_sums[cell.SumIndex(i, 0)] = by_c * gates.candidate * gates.input * (1 - gates.input);
    d_sums[cell.SumIndex(i, 1)] = by_c * cell.Inherited(i) * gates.forget * (1 - gates.forget);
    d_sums[cell.SumIndex(i, 2)] = by_h * squashed * gates.output * (1 - gates.output);
    d_sums[cell.SumIndex(i, 3)] = by_c * gates.input * (1 - gates.candidate * gates.candidate);
  }
};

}  // namespace framework

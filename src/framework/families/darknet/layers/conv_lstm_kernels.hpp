// The kernels for one frame of a ConvLSTM. They start from the terms U, W and V that its convolutions have computed:
//
//   f, i, o = sigmoid(U + W + V)   g = tanh(U + W)   c = f c' + i g   h = o tanh(c)
//
// U comes from the input, and W from the previous h. V is the peephole, which comes from the previous cell state c' for
// f and i, and from c for o. Each term passes through the layer's activation before the terms are added. Since o needs
// a convolution of c, the forward and the backward pass have two kernels each.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/activation.hpp"
#include "framework/kit/math.hpp"

namespace framework::darknet::conv_lstm {

enum Gate : std::uint8_t { kForget, kInput, kCandidate, kOutput, kGates };

// A bank joins all the convolutions that read the same blob into one. The layer's parameters are those of each bank in
// turn: the kernel and the bias, and with batch normalisation the scale, the mean and the variance.
enum BankId : std::uint8_t { kFromInput, kFromHidden, kFromOldCell, kFromNewCell, kBanks };

struct GateRange {
  int first;
  int count;
};

HOST_DEVICE constexpr GateRange GatesOf(int bank) {
  return bank == kFromOldCell   ? GateRange{kForget, 2}
         : bank == kFromNewCell ? GateRange{kOutput, 1}
                                : GateRange{0, kGates};
}

// A bank's channels are ordered by group, then by gate, and then by output within the group.
HOST_DEVICE std::int64_t ChannelInBank(int bank, int gate, std::int64_t output, std::int64_t outputs_per_group) {
  const GateRange gates = GatesOf(bank);
  const std::int64_t in_group = TakeCoordinate(output, outputs_per_group);
  return (output * gates.count + gate - gates.first) * outputs_per_group + in_group;
}

// The terms of one frame, and in the backward pass their gradients. The methods take the index of an element of h.
struct Terms {
  Extent extent;  // The extent of h around its channel axis.
  std::int64_t outputs_per_group;
  Activation activation;
  const float* values[kBanks];  // The terms before the activation, or null for a bank that the layer lacks.
  float* gradients[kBanks];

  // Calls visit(bank, index in that bank) for each of a gate's terms.
  template <class Visit>
  HOST_DEVICE void ForEach(int gate, std::int64_t i, const Visit& visit) const {
    const std::int64_t inner = TakeCoordinate(i, extent.inner);
    const std::int64_t output = TakeCoordinate(i, extent.channels);
    UNROLL
    for (int bank = 0; bank < kBanks; ++bank) {
      const GateRange gates = GatesOf(bank);
      if (values[bank] == nullptr || gate < gates.first || gate >= gates.first + gates.count) continue;
      const std::int64_t channel = ChannelInBank(bank, gate, output, outputs_per_group);
      visit(bank, (i * gates.count * extent.channels + channel) * extent.inner + inner);
    }
  }

  HOST_DEVICE float Value(int gate, std::int64_t i) const {
    float sum = 0;
    ForEach(gate, i, [&](int bank, std::int64_t at) { sum += activation.Value(values[bank][at]); });
    return gate == kCandidate ? tanhf(sum) : Logistic(sum);
  }
  HOST_DEVICE void SetGradients(int gate, std::int64_t i, float sum_gradient) const {
    ForEach(gate, i, [&](int bank, std::int64_t at) {
      gradients[bank][at] = sum_gradient * activation.DerivativeAt(values[bank][at]);
    });
  }
};

// The four kernels run over Indices, one for each element of h.

struct UpdateCell {
  Terms terms;
  float limit;  // The next frame gets the cell state clipped to this magnitude.
  const float* old_cell;
  float* cell;
  float* clipped_cell;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const float c = terms.Value(kForget, i) * old_cell[i] + terms.Value(kInput, i) * terms.Value(kCandidate, i);
    cell[i] = c;
    clipped_cell[i] = Min(Max(c, -limit), limit);
  }
};

struct UpdateHidden {
  Terms terms;
  const float* cell;
  float* hidden;

  HOST_DEVICE void operator()(std::int64_t i) const { hidden[i] = terms.Value(kOutput, i) * tanhf(cell[i]); }
};

// Clipping passes the gradient unchanged. For the last frame, `from_next_hidden` and `from_next_cell` are null.
struct UpdateHiddenGradient {
  Terms terms;
  const float* cell;
  const float* from_top;
  const float* from_next_hidden;
  const float* from_next_cell;
  float* cell_gradient;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const float dh = from_top[i] + LoadIfPresent<1>(from_next_hidden, i)[0];
    const float o = terms.Value(kOutput, i);
    const float tanh_c = tanhf(cell[i]);
    terms.SetGradients(kOutput, i, dh * tanh_c * activations::Sigmoid::Derivative(o));
    cell_gradient[i] = dh * o * activations::Tanh::Derivative(tanh_c) + LoadIfPresent<1>(from_next_cell, i)[0];
  }
};

struct UpdateCellGradient {
  Terms terms;
  const float* old_cell;
  const float* cell_gradient;
  float* old_cell_gradient;

  HOST_DEVICE void operator()(std::int64_t i) const {
    const float dc = cell_gradient[i];
    const float forget = terms.Value(kForget, i);
    const float input = terms.Value(kInput, i);
    const float candidate = terms.Value(kCandidate, i);
    terms.SetGradients(kForget, i, dc * old_cell[i] * activations::Sigmoid::Derivative(forget));
    terms.SetGradients(kInput, i, dc * candidate * activations::Sigmoid::Derivative(input));
    terms.SetGradients(kCandidate, i, dc * input * activations::Tanh::Derivative(candidate));
    old_cell_gradient[i] = dc * forget;
  }
};

}  // namespace framework::darknet::conv_lstm

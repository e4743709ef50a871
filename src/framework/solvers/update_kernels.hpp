// The whole update as one kernel: clipping, averaging over iter_size, weight decay, the rule, and the step itself.
//
// A rule is a struct with
//
//   static constexpr int kHistories;
//   float Step(float gradient, float learning_rate, float* history) const;  // What is subtracted from the weight.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/kit/status.hpp"
#include "framework/net/graph/parameter_table.hpp"
#include "framework/net/run/loss_scale.hpp"

namespace framework {

// These terms make Total compute the factor that brings the norm of all the gradients down to `limit`. Each term is one
// pack.
struct ClipTerms {
  ParameterTable table;
  float limit;
  float* factor;

  struct SumOfSquares {
    float sum = 0;

    template <int N>
    HOST_DEVICE void Run(const ParameterEntry& entry, std::int64_t offset) {
      const auto gradient = Load<N>(entry.gradient + offset);
      for (int j = 0; j < N; ++j) sum += gradient[j] * gradient[j];
    }
  };

  HOST_DEVICE Term At(std::int64_t pack) const {
    SumOfSquares squares;
    table.Visit(pack, squares);
    return {squares.sum};
  }
  HOST_DEVICE void Finish(std::int64_t /*channel*/, double sum, double /*unused*/) const {
    const float norm = sqrtf(static_cast<float>(sum));
    *factor = norm > limit ? limit / norm : 1;
  }
};

struct StepSizes {
  float learning_rate;
  float corrected_learning_rate;  // The rule is given this one.
  float gradient_scale;
  std::int64_t iteration;
};

// What is the same for every rule. Values that change between steps are in memory, since a graph freezes arguments.
struct UpdateInputs {
  ParameterTable table;
  float* history;  // The rule's histories one after another, each in the flat order.
  const StepSizes* sizes;
  const float* clip_factor;  // This is null without clipping.
  const PassStatus* status;
  const LossScale* loss_scale;  // This is null unless the gradients have been scaled.
  float weight_decay;
  bool l1;
  bool decoupled_decay;  // The decay goes straight into the step, and the rule never sees it.
};

// This runs over Indices, one for each pack. As in Caffe, a parameter's diff is left holding the step that was taken.
template <class Rule>
struct Update : UpdateInputs {
  Rule rule;

  HOST_DEVICE void operator()(std::int64_t pack) const {
    // The host hears of a bad pass a little later. Until then, the weights stay as they were before it.
    if (status->healthy() && (loss_scale == nullptr || loss_scale->overflowed == 0)) table.Visit(pack, *this);
  }

  template <int N>
  HOST_DEVICE void Run(const ParameterEntry& entry, std::int64_t offset) const {
    if (sizes->iteration < entry.first_update) return;
    const auto weights = Load<N>(entry.weights + offset);
    const auto gradient = Load<N>(entry.gradient + offset);
    Pack<float, N> histories[Rule::kHistories];
    UNROLL
    for (int h = 0; h < Rule::kHistories; ++h) histories[h] = Load<N>(History(h, entry) + offset);

    const float scale = sizes->gradient_scale * (clip_factor != nullptr ? *clip_factor : 1);
    const float decay = weight_decay * entry.decay_mult;
    const float gradient_decay = decoupled_decay ? 0 : decay;
    const float step_decay = decay * sizes->learning_rate * entry.lr_mult;
    const float own_learning_rate = sizes->corrected_learning_rate * entry.lr_mult;
    const Lanes<N> step = MakeLanes<N>([&](int j) {
      const float w = weights[j];
      const float regularizer = l1 ? static_cast<float>(static_cast<int>(w > 0) - static_cast<int>(w < 0)) : w;
      float own[Rule::kHistories];
      for (int h = 0; h < Rule::kHistories; ++h) own[h] = histories[h][j];
      const float taken = rule.Step(scale * gradient[j] + gradient_decay * regularizer, own_learning_rate, own);
      for (int h = 0; h < Rule::kHistories; ++h) histories[h].element[j] = own[h];
      return decoupled_decay ? taken + step_decay * regularizer : taken;
    });

    UNROLL
    for (int h = 0; h < Rule::kHistories; ++h) Store(History(h, entry) + offset, histories[h]);
    Store(entry.gradient + offset, step);
    Store(entry.weights + offset, MakeLanes<N>([&](int j) {
            const float updated = weights[j] - step[j];
            return fabsf(updated) > entry.max_magnitude ? copysignf(entry.max_magnitude, updated) : updated;
          }));
  }

  HOST_DEVICE float* History(int index, const ParameterEntry& entry) const {
    return history + index * table.packs * kWide + entry.start;
  }
};

}  // namespace framework

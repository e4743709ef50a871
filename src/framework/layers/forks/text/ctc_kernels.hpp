// The kernels of connectionist temporal classification (Graves et al., 2006). A word of L labels has 2 L + 1 states:
// its labels, with a blank before, between and after them. All probabilities are kept as logarithms.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/arithmetic.hpp"
#include "framework/kit/status.hpp"

namespace framework {

HOST_DEVICE float LogAdd(float a, float b) {
  const float larger = Max(a, b);
  return larger == -INFINITY ? larger : larger + log1pf(expf(-fabsf(a - b)));
}

// Runs over Lines, one for the scores of each step of each item, and finds the logarithm of the softmax's divisor.
struct LogSumOfExponentials {
  const float* x;
  float* sums;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    float largest = -INFINITY;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) largest = Max(largest, x[line.At(k)]);
    largest = team.Max(largest);
    float sum = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) sum += expf(x[line.At(k)] - largest);
    sum = team.Sum(sum);
    if (team.rank() == 0) sums[line.index] = largest + logf(sum);
  }
};

struct CtcTables {
  std::int64_t steps;
  std::int64_t items;
  std::int64_t classes;
  std::int64_t most_states;
  int blank;
  const float* scores;    // Steps x items x classes.
  const float* log_sums;  // Steps x items.
  int* state_counts;      // Items.
  int* state_classes;     // Items x most_states.
  float* alpha;           // Items x steps x most_states: the paths that lead to a state, with its own step.
  float* beta;            // The same for the paths that go on from it, without its own step.
  float* log_likelihoods;

  HOST_DEVICE float LogProbability(std::int64_t step, std::int64_t item, std::int64_t label) const {
    return scores[(step * items + item) * classes + label] - log_sums[step * items + item];
  }
  HOST_DEVICE std::int64_t Row(std::int64_t item, std::int64_t step) const {
    return (item * steps + step) * most_states;
  }
  // No path spells a word that is too long for the steps. Such an item is left out of the loss.
  HOST_DEVICE bool IsPossible(std::int64_t item) const { return log_likelihoods[item] != -INFINITY; }
};

// Runs over Indices, one for each item.
struct SpellStates {
  CtcTables t;
  const float* labels;
  IndexGuard guard;

  HOST_DEVICE void operator()(std::int64_t item) const {
    const std::int64_t width = t.most_states / 2;
    int* states = t.state_classes + item * t.most_states;
    int count = 0;
    states[count++] = t.blank;
    for (std::int64_t i = item * width; i < (item + 1) * width; ++i) {
      const auto label = static_cast<int>(guard.Admit(labels[i], i));
      if (label < 0 || label == t.blank) continue;
      states[count++] = label;
      states[count++] = t.blank;
    }
    t.state_counts[item] = count;
  }
};

// Runs over Jobs, one for each item. It fills alpha and the likelihood, or with `backward` it fills beta.
struct SumPaths {
  CtcTables t;
  bool backward;

  // A path stays in its state, moves to the next, or skips a blank between two different labels.
  HOST_DEVICE float Forward(std::int64_t item, std::int64_t step, int s, const int* states) const {
    float sum = step == 0 && s < 2 ? 0 : -INFINITY;
    for (int from = Max(s - 2, 0); step > 0 && from <= s; ++from) {
      if (from + 2 > s || states[from] != states[s]) sum = LogAdd(sum, t.alpha[t.Row(item, step - 1) + from]);
    }
    return sum + t.LogProbability(step, item, states[s]);
  }
  HOST_DEVICE float Backward(std::int64_t item, std::int64_t step, int s, const int* states, int count) const {
    if (step == t.steps - 1) return s + 2 >= count ? 0 : -INFINITY;
    float sum = -INFINITY;
    for (int to = s; to < Min(s + 3, count); ++to) {
      if (to == s + 2 && states[to] == states[s]) continue;
      sum = LogAdd(sum, t.beta[t.Row(item, step + 1) + to] + t.LogProbability(step + 1, item, states[to]));
    }
    return sum;
  }

  template <class Team>
  HOST_DEVICE void operator()(Team team, std::int64_t item) const {
    const int count = t.state_counts[item];
    const int* states = t.state_classes + item * t.most_states;
    for (std::int64_t i = 0; i < t.steps; ++i) {
      const std::int64_t step = backward ? t.steps - 1 - i : i;
      float* row = (backward ? t.beta : t.alpha) + t.Row(item, step);
      for (int s = team.rank(); s < count; s += team.size()) {
        row[s] = backward ? Backward(item, step, s, states, count) : Forward(item, step, s, states);
      }
      team.Sync();
    }
    if (backward || team.rank() != 0) return;
    const float* last = t.alpha + t.Row(item, t.steps - 1);
    t.log_likelihoods[item] = count > 1 ? LogAdd(last[count - 1], last[count - 2]) : last[0];
  }
};

// Supplies a term for each item to Total.
struct CtcTerms {
  CtcTables t;
  float* loss;

  HOST_DEVICE Term At(std::int64_t item) const { return {t.IsPossible(item) ? -t.log_likelihoods[item] : 0, 1}; }
  HOST_DEVICE void Finish(std::int64_t /*channel*/, double sum, double items) const {
    *loss = static_cast<float>(sum / Max(items, 1.0));
  }
};

// The gradient is the softmax less the share of the paths that go through each class. This kernel writes the first
// part, over Indices, one for each score.
struct CtcSoftmaxGradient {
  CtcTables t;
  const float* loss_weight;
  float factor;
  float* dx;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t step = i;
    const std::int64_t label = TakeCoordinate(step, t.classes);
    const std::int64_t item = TakeCoordinate(step, t.items);
    dx[i] = t.IsPossible(item) ? *loss_weight * factor * expf(t.LogProbability(step, item, label)) : 0;
  }
};

// This kernel subtracts the second part, over Indices, one for each step of each item.
struct CtcPathGradient {
  CtcSoftmaxGradient g;

  HOST_DEVICE void operator()(std::int64_t row) const {
    std::int64_t step = row;
    const std::int64_t item = TakeCoordinate(step, g.t.items);
    if (!g.t.IsPossible(item)) return;
    const std::int64_t at = g.t.Row(item, step);
    for (int s = 0; s < g.t.state_counts[item]; ++s) {
      const float share = expf(g.t.alpha[at + s] + g.t.beta[at + s] - g.t.log_likelihoods[item]);
      g.dx[row * g.t.classes + g.t.state_classes[item * g.t.most_states + s]] -= *g.loss_weight * g.factor * share;
    }
  }
};

}  // namespace framework

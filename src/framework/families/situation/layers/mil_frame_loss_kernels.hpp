// The kernels of MILFrameLoss, in the order in which they run. A row is one box of one image. It has a distribution
// over frames that factorises into q[verb] and s[value | role]. The number of launches does not depend on the number of
// roles.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/families/situation/layers/frames.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/status.hpp"

namespace framework::situation {

struct VerbRoles {
  int first;
  int count;
};

struct RoleSlot {
  int verb;
  int slot;  // The role's position in the verb's frames, counted from 1.
  int values;
};

// Where a role's scores or gradients are: in a blob of its own, or in some columns of one that has them all.
template <class T>
struct RoleArray {
  T* first_row;  // It is null for a gradient that is not needed.
  std::int64_t row_stride;

  HOST_DEVICE T* Row(std::int64_t row) const { return first_row + row * row_stride; }
  bool operator==(const RoleArray&) const = default;
};

// Everything that later kernels need from the softmax of one role in one row.
struct alignas(16) RoleSummary {
  float max;
  float log_sum;  // log sum exp(x - max). The likeliest value therefore has log s = -log_sum.
  int best;

  HOST_DEVICE float LogProbability(float score) const { return (score - max) - log_sum; }
};

struct FrameModel {
  const VerbRoles* verbs;
  const RoleSlot* roles;
  int num_verbs;
  int num_roles;
  std::int64_t boxes;

  const RoleArray<const float>* scores;
  RoleSummary* summaries;  // Rows x roles.
  float* log_q;            // Rows x verbs.

  HOST_DEVICE RoleSummary& Summary(std::int64_t row, std::int64_t role) const {
    return summaries[row * num_roles + role];
  }
  HOST_DEVICE float& LogQ(std::int64_t row, std::int64_t verb) const { return log_q[row * num_verbs + verb]; }
};

// Returns the probability of either of two independent events. Unlike 1 - (1 - p)(1 - q), this form is accurate for
// small probabilities.
HOST_DEVICE float NoisyOr(float p, float q) { return p + q * (1 - p); }

// Runs over Lines, one for each role of each row.
struct SummariseRoles {
  FrameModel model;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    std::int64_t row = line.index;
    const std::int64_t role = TakeCoordinate(row, model.num_roles);
    const int values = model.roles[role].values;
    const float* x = model.scores[role].Row(row);
    const Best best = FindBest<Ties::kLowestWins>(team, values, [x](int k) { return x[k]; });
    float sum = 0;
    for (int k = team.rank(); k < values; k += team.size()) sum += expf(x[k] - best.score);
    sum = team.Sum(sum);
    if (team.rank() == 0) model.Summary(row, role) = {best.score, logf(sum), Max(best.index, 0)};
  }
};

// Runs over Indices, one for each verb of each row. It stores in log_q the logarithm of the total weight of that verb's
// frames.
struct WeighVerbs {
  FrameModel model;
  const float* verb_scores;

  HOST_DEVICE void operator()(std::int64_t index) const {
    std::int64_t row = index;
    const VerbRoles roles = model.verbs[TakeCoordinate(row, model.num_verbs)];
    double weight = verb_scores[index];
    for (int role = roles.first; role < roles.first + roles.count; ++role) {
      const RoleSummary summary = model.Summary(row, role);
      weight += static_cast<double>(summary.max) + summary.log_sum;
    }
    model.log_q[index] = static_cast<float>(weight);
  }
};

// Runs over Lines, and applies a log-softmax in place.
struct NormaliseVerbs {
  float* log_q;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    float* x = log_q + line.start;
    float max = -INFINITY;
    for (std::int64_t v = team.rank(); v < line.length; v += team.size()) max = Max(max, x[v]);
    max = team.Max(max);
    float sum = 0;
    for (std::int64_t v = team.rank(); v < line.length; v += team.size()) sum += expf(x[v] - max);
    const float log_sum = logf(team.Sum(sum));
    for (std::int64_t v = team.rank(); v < line.length; v += team.size()) x[v] = (x[v] - max) - log_sum;
  }
};

// The event that one reference holds in one box. An image's events are adjacent, ordered by box and then by reference.
struct FrameEvent {
  float log_probability;
  float weight;  // The derivative of the image's log-likelihood with respect to log_probability.
};

// Runs over Indices, one for each event.
struct ScoreEvents {
  FrameModel model;
  References references;
  IndexGuard verb_guard;
  IndexGuard value_guard;  // Its limit is set for each role, and it reports the role as the position.
  FrameEvent* events;

  HOST_DEVICE void operator()(std::int64_t index) const {
    std::int64_t row = index;
    const std::int64_t reference = TakeCoordinate(row, references.per_image);
    events[index].log_probability = LogProbability(row, row / model.boxes, reference);
  }

  HOST_DEVICE float LogProbability(std::int64_t row, std::int64_t image, std::int64_t reference) const {
    const std::int64_t verb = verb_guard.Admit(references.At(image, reference, 0), image);
    if (verb < 0) return 0;
    float sum = model.LogQ(row, verb);
    const VerbRoles roles = model.verbs[verb];
    IndexGuard guard = value_guard;
    for (int slot = 1; slot <= roles.count; ++slot) {
      const float label = references.At(image, reference, slot);
      if (NamesNoValue(label)) continue;
      const int role = roles.first + slot - 1;
      guard.limit = model.roles[role].values;
      const std::int64_t value = guard.Admit(label, role);
      if (value >= 0) sum += model.Summary(row, role).LogProbability(model.scores[role].Row(row)[value]);
    }
    return sum;
  }
};

// Supplies a term for each image to Total: -log P, where P is the probability that any of its events holds. It also
// sets the events' weights.
//
// P is summed as p_1 + (1 - p_1) p_2 + ..., in units of the largest p, so it neither underflows nor cancels. A weight
// has the product of every other 1 - p as a factor. That product is built without dividing, since 1 - p can be 0.
struct NoisyOrTerms {
  FrameEvent* events;
  std::int64_t per_image;
  float divisor;
  float* loss;

  HOST_DEVICE Term At(std::int64_t image) const {
    FrameEvent* own = events + image * per_image;
    float largest = -INFINITY;
    for (std::int64_t j = 0; j < per_image; ++j) largest = Max(largest, own[j].log_probability);
    float sum = 0;
    float none_before = 1;
    for (std::int64_t j = 0; j < per_image; ++j) {
      own[j].weight = expf(own[j].log_probability - largest) * none_before;
      sum += own[j].weight;
      none_before *= -expm1f(own[j].log_probability);
    }
    float none_after = 1;
    for (std::int64_t j = per_image - 1; j >= 0; --j) {
      own[j].weight *= none_after / sum;
      none_after *= -expm1f(own[j].log_probability);
    }
    return {-(largest + logf(sum))};
  }
  HOST_DEVICE void Finish(std::int64_t /*channel*/, double sum, double /*unused*/) const {
    *loss = static_cast<float>(sum / divisor);
  }
};

// The decoded output, which has a frame and its score for each image and verb.
struct DecodedFrames {
  float* frames;
  float* scores;
  std::int64_t slots;

  // Writes a frame's verb, its padding and its score. SetValue writes the values of its roles.
  HOST_DEVICE void Start(std::int64_t index, std::int64_t verb, int roles, float score) const {
    frames[index * slots] = static_cast<float>(verb);
    for (std::int64_t slot = roles + 1; slot < slots; ++slot) frames[index * slots + slot] = kPadding;
    scores[index] = score;
  }
  HOST_DEVICE void SetValue(std::int64_t index, int slot, int value) const {
    frames[index * slots + slot] = static_cast<float>(value);
  }
};

// Runs over Indices, one for each verb of each image, and finds the verb's likeliest frame in any single box.
struct DecodeBestFrames {
  FrameModel model;
  DecodedFrames out;

  HOST_DEVICE void operator()(std::int64_t index) const {
    std::int64_t image = index;
    const std::int64_t verb = TakeCoordinate(image, model.num_verbs);
    const VerbRoles roles = model.verbs[verb];
    const std::int64_t first_row = image * model.boxes;
    std::int64_t best_row = first_row;
    float best_score = 0;
    for (std::int64_t row = first_row; row < first_row + model.boxes; ++row) {
      float score = model.LogQ(row, verb);
      for (int i = 0; i < roles.count; ++i) score -= model.Summary(row, roles.first + i).log_sum;
      if (row > first_row && !(score > best_score)) continue;
      best_row = row;
      best_score = score;
    }
    out.Start(index, verb, roles.count, best_score);
    for (int i = 0; i < roles.count; ++i) out.SetValue(index, i + 1, model.Summary(best_row, roles.first + i).best);
  }
};

// Runs over Lines: each image has one for each role, and then one for the verbs. Verbs and values are scored by the
// probability that they hold in any box.
struct DecodeMarginals {
  FrameModel model;
  DecodedFrames out;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    std::int64_t image = line.index;
    const std::int64_t role = TakeCoordinate(image, model.num_roles + 1);
    if (role < model.num_roles) {
      ChooseValue(team, image, role);
      return;
    }
    for (int verb = team.rank(); verb < model.num_verbs; verb += team.size()) {
      const float probability = InAnyBox(image, [&](std::int64_t row) { return model.LogQ(row, verb); });
      out.Start(image * model.num_verbs + verb, verb, model.verbs[verb].count, probability);
    }
  }

  template <class Team>
  HOST_DEVICE void ChooseValue(Team team, std::int64_t image, std::int64_t role) const {
    const RoleSlot slot = model.roles[role];
    const RoleArray<const float> x = model.scores[role];
    const Best best = FindBest<Ties::kHighestWins>(team, slot.values, [&](int k) {
      // With one box, the scores rank the values as their probabilities would.
      if (model.boxes == 1) return x.Row(image)[k];
      return InAnyBox(image, [&](std::int64_t row) { return model.Summary(row, role).LogProbability(x.Row(row)[k]); });
    });
    if (team.rank() == 0) out.SetValue(image * model.num_verbs + slot.verb, slot.slot, Max(best.index, 0));
  }

  template <class LogProbability>
  HOST_DEVICE float InAnyBox(std::int64_t image, const LogProbability& log_probability) const {
    float probability = 0;
    for (std::int64_t box = 0; box < model.boxes; ++box) {
      probability = NoisyOr(probability, expf(log_probability(image * model.boxes + box)));
    }
    return probability;
  }
};

// Runs over Lines: each row has one for each role, and then one for the verbs. The gradient of a score is how often the
// model expects its value, minus how often the references have it. Both counts are weighted by event.
struct FrameGradient {
  FrameModel model;
  References references;
  const FrameEvent* events;
  const float* loss_weight;
  float divisor;
  const RoleArray<float>* role_gradients;
  float* verb_gradients;  // It is null if that gradient is not needed.

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    std::int64_t row = line.index;
    const std::int64_t role = TakeCoordinate(row, model.num_roles + 1);
    if (role < model.num_roles) {
      if (role_gradients[role].first_row != nullptr) WriteRoleGradient(team, row, role);
    } else if (verb_gradients != nullptr) {
      WriteVerbGradients(team, row);
    }
  }

  template <class Team>
  HOST_DEVICE void WriteRoleGradient(Team team, std::int64_t row, std::int64_t role) const {
    const RoleSlot slot = model.roles[role];
    const std::int64_t image = ImageOf(row);
    const auto names_verb = [&](std::int64_t r) { return references.At(image, r, 0) == static_cast<float>(slot.verb); };
    const auto observed = [&](float value) {
      return Weight(row, [&](std::int64_t r) { return names_verb(r) && references.At(image, r, slot.slot) == value; });
    };
    const bool is_named = Weight(row, names_verb) != 0;  // Among hundreds of verbs, this is rarely true.
    const float expected = TotalWeight(row) * expf(model.LogQ(row, slot.verb)) -
                           (is_named ? observed(kUnknownValue) + observed(kUnseenValue) : 0);

    const float scale = *loss_weight / divisor;
    const RoleSummary summary = model.Summary(row, role);
    const float* x = model.scores[role].Row(row);
    float* dx = role_gradients[role].Row(row);
    for (int k = team.rank(); k < slot.values; k += team.size()) {
      dx[k] =
          scale * (expected * expf(summary.LogProbability(x[k])) - (is_named ? observed(static_cast<float>(k)) : 0));
    }
  }

  template <class Team>
  HOST_DEVICE void WriteVerbGradients(Team team, std::int64_t row) const {
    const std::int64_t image = ImageOf(row);
    const float scale = *loss_weight / divisor;
    const float total = TotalWeight(row);
    for (int verb = team.rank(); verb < model.num_verbs; verb += team.size()) {
      const float observed =
          Weight(row, [&](std::int64_t r) { return references.At(image, r, 0) == static_cast<float>(verb); });
      verb_gradients[row * model.num_verbs + verb] = scale * (total * expf(model.LogQ(row, verb)) - observed);
    }
  }

  HOST_DEVICE std::int64_t ImageOf(std::int64_t row) const {
    TakeCoordinate(row, model.boxes);
    return row;
  }

  // Returns the total weight of the row's events for which counts(reference) is true.
  template <class Counts>
  HOST_DEVICE float Weight(std::int64_t row, const Counts& counts) const {
    float sum = 0;
    for (std::int64_t r = 0; r < references.per_image; ++r) {
      if (counts(r)) sum += events[row * references.per_image + r].weight;
    }
    return sum;
  }
  HOST_DEVICE float TotalWeight(std::int64_t row) const {
    return Weight(row, [](std::int64_t /*reference*/) { return true; });
  }
};

}  // namespace framework::situation

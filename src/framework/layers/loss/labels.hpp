// What the kernels of losses and accuracies share: reading labels safely, and normalising a sum.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/status.hpp"

namespace framework {

struct IgnoredLabel {
  bool present = false;
  int label = 0;

  HOST_DEVICE bool Matches(float value) const { return present && truncf(value) == static_cast<float>(label); }
};

struct ClassLabels {
  const float* labels;
  IgnoredLabel ignored;
  IndexGuard guard;

  // Returns the class at a position, or -1 if its label is ignored or out of range.
  HOST_DEVICE std::int64_t At(std::int64_t position) const {
    return ignored.Matches(labels[position]) ? -1 : guard.Admit(labels[position], position);
  }
};

// A matrix with a row for each item and a column for each class, and the items' labels.
struct LabelledRows {
  const float* x;
  ClassLabels labels;
  std::int64_t classes;

  HOST_DEVICE bool IsLabel(std::int64_t element) const {
    const std::int64_t column = TakeCoordinate(element, classes);
    return labels.At(element) == column;
  }
};

struct LossDivisor {
  bool counts_valid = false;  // Whether to divide by the number of valid positions, rather than by `fixed`.
  float fixed = 1;

  HOST_DEVICE float Given(double valid) const { return counts_valid ? static_cast<float>(valid) : fixed; }
};

// A divisor is raised to 1, so that a batch with every label ignored has a loss of 0.
HOST_DEVICE float AtLeastOne(float divisor) { return Max(divisor, 1.F); }

}  // namespace framework

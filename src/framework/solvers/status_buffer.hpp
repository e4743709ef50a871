// What ranks average besides gradients, in one array: a pass's loss, whether it went wrong, and running statistics.
#pragma once

#include <cstdint>

#include "framework/compute/table.hpp"
#include "framework/kit/status.hpp"

namespace framework {

// PassStatus::diverged has this value on a rank whose own pass was good, when another rank's was not.
inline constexpr int kFailedElsewhere = 2;

struct StatisticEntry {
  std::int64_t start;
  float* values;

  bool operator==(const StatisticEntry&) const = default;
};

// Copies the values into the buffer, or back out of it. It runs over Indices, one for each element of the buffer.
struct CopyStatusBuffer {
  static constexpr std::int64_t kLoss = 0;
  static constexpr std::int64_t kFailed = 1;
  static constexpr std::int64_t kStatistics = 2;

  float* buffer;
  PassStatus* status;
  TableView<StatisticEntry> statistics;
  bool back;  // If set, the buffer holds the means, and they are copied out.

  HOST_DEVICE void operator()(std::int64_t i) const {
    if (i != kFailed) {
      float& own = i == kLoss ? status->loss : Statistic(i - kStatistics);
      (back ? own : buffer[i]) = back ? buffer[i] : own;
    } else if (!back) {
      buffer[i] = status->healthy() ? 0 : 1;
    } else if (buffer[i] != 0 && status->healthy()) {
      status->diverged = kFailedElsewhere;  // This keeps every rank from updating its weights.
    }
  }

  HOST_DEVICE float& Statistic(std::int64_t index) const {
    const StatisticEntry& entry = statistics.Find(index);
    return entry.values[index - entry.start];
  }
};

}  // namespace framework

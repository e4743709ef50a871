// Computes the length of the video clips that a net trains on. The data layer and the solver both depend on it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "caffe.pb.h"

namespace framework::darknet {

// Returns how many of an iteration's `passes` one clip spans. Iterations are counted from 0.
inline int PassesPerClip(const caffe::ClipSchedule& schedule, int passes, std::int64_t iteration) {
  auto clips = static_cast<float>(passes);
  if (schedule.has_sequential_subdivisions()) clips = static_cast<float>(schedule.sequential_subdivisions());
  for (int j = 0; j < std::min(schedule.steps_size(), schedule.seq_scales_size()); ++j) {
    if (schedule.steps(j) <= iteration + 1) clips *= schedule.seq_scales(j);
  }
  return clips >= 1 ? passes / static_cast<int>(std::min<double>(clips, passes)) : passes;
}

}  // namespace framework::darknet

// The interface of a MILFrameLoss layer for the planner, which can let it read the scores of all roles from one blob.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "framework/families/situation/frame_structure.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::situation {

class FrameLoss : public PortableLayer {
 public:
  // The column of bottom 0 at which each role's scores start. It is empty if each role has a bottom of its own.
  using Columns = std::span<const std::int64_t>;

  virtual const FrameStructure& structure() const = 0;
  virtual std::int64_t total_values() const = 0;

  virtual void Evaluate(Device device, const Blobs& bottom, const Blobs& top, Columns columns) = 0;
  virtual void Differentiate(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                             const Blobs& bottom, Columns columns) = 0;
};

}  // namespace framework::situation

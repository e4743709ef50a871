// The work of one step of a plan: a declared layer, a change of format, or several layers fused.
#pragma once

#include <vector>

#include "framework/blob.hpp"
#include "framework/traits.hpp"

namespace framework {

// The members have the contracts of Layer's.
class Operation {
 public:
  Operation() = default;
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  virtual Traits traits() const = 0;
  virtual Footprint footprint(const Blobs& /*bottom*/, const Blobs& /*top*/) const { return {}; }

  // The layers that a fused operation stands for are reshaped first, so they have checked and set the shapes.
  virtual void Reshape(const Blobs& /*bottom*/, const Blobs& /*top*/) {}
  virtual void Forward(Device device, const Blobs& bottom, const Blobs& top) = 0;
  virtual void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                        const Blobs& bottom) = 0;
};

}  // namespace framework

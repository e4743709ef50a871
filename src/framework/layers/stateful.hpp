#pragma once

#include <span>

#include "framework/blob.hpp"

namespace framework {

// A layer that hands values other than its parameters from one pass to the next. Snapshots keep them.
class Stateful {
 public:
  virtual ~Stateful() = default;
  virtual std::span<Blob> carried_state() = 0;
};

}  // namespace framework

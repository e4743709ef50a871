// The error of a GPU that is too small, for callers who can try again with less.
#pragma once

#include "framework/error.hpp"

namespace framework {

class OutOfGpuMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace framework

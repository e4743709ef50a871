// The least that the steps of a plan have to move and compute.
#pragma once

#include "framework/net/plan/plan.hpp"

namespace framework {

struct Cost {
  double bytes = 0;       // This counts each array that is read or written once.
  double operations = 0;  // The multiplications and additions of convolutions and matrix products.
};

// These are for the shapes that the blobs have now.
Cost ForwardCost(const Plan& plan, const Step& step);
Cost BackwardCost(const Plan& plan, const Step& step);

}  // namespace framework

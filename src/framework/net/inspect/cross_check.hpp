// Runs two copies of a net layer by layer, to find the first layer in which they differ.
#pragma once

#include <functional>

#include "framework/net.hpp"

namespace framework {

struct CrossCheckSide {
  Net& net;  // The net has to be unplanned, with every blob kept.
  std::function<void()> use_device;
};

// Both sides get the reference's parameters and inputs, with noise for those that are all zeros. Each layer then starts
// from the reference's values, so that rounding does not add up. Throws an Error that names the layer and the values.
void CrossCheck(const CrossCheckSide& reference, const CrossCheckSide& candidate);

}  // namespace framework

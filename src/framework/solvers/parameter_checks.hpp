// Finds parameters with which training cannot work. Weights may be loaded or set until training starts, so these checks
// come only then.
#pragma once

#include "framework/net.hpp"

namespace framework {

// Throws if a frozen layer has been given no values, and so would block or blow up what passes through it.
void CheckFrozenLayers(const Net& train_net);

// Throws if a layer starts from weights of 0 that no gradient can ever reach.
void CheckDeadLayers(const Net& train_net);

// Throws if a layer has no weights, and no namesake in the training net to get them from.
void CheckTestLayers(const Net& test_net);

}  // namespace framework

// The planner's pass for situation recognition.
#pragma once

#include "framework/net/plan/plan.hpp"

namespace framework::situation {

// Lets a MILFrameLoss read its roles' scores from the bottom of the Slice that would cut them up.
void FuseSlices(Plan& plan);

}  // namespace framework::situation

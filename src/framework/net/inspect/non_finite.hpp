// Finds where a pass's values stopped being finite.
#pragma once

#include <cstdint>
#include <string>

#include "framework/net.hpp"

namespace framework {

// Repeats an earlier pass forward, and returns a sentence about the first layer whose results hold NaN or an infinity.
// It is empty if there is no such layer.
std::string FindNonFinite(const Net& net, std::int64_t pass);

}  // namespace framework

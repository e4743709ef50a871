// Copies on the host from one layout to another.
#pragma once

#include "framework/format.hpp"

namespace framework {

// `extent` is the logical one: images, channels and pixels.
void Rearrange(const Extent& extent, const float* from, Layout from_layout, float* to, Layout to_layout);

}  // namespace framework

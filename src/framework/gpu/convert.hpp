// Changes of element type and layout on the GPU.
#pragma once

#include "framework/format.hpp"

namespace framework::gpu {

// `extent` is the logical one, around axis 1. With `accumulate`, adds to what `to` holds.
void Convert(const Extent& extent, const void* from, Format from_format, void* to, Format to_format,
             bool accumulate = false);

}  // namespace framework::gpu

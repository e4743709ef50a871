// Changes of element type and layout on the host.
#pragma once

#include "framework/format.hpp"

namespace framework {

// `extent` is the logical one: images, channels and pixels.
void ConvertOnHost(const Extent& extent, const void* from, Format from_format, void* to, Format to_format);

}  // namespace framework

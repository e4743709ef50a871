// The bias of a convolution or a matrix product.
#pragma once

#include "framework/blob.hpp"
#include "framework/kit/workspace.hpp"

namespace framework {

// `extent` is that of `top` in memory, around the axis that `bias` runs along.
void AddBias(Device device, const Blob& bias, const Extent& extent, Blob& top);
void AddBiasGradient(Device device, const Blob& top, const Extent& extent, Blob& bias, Workspace& workspace);

}  // namespace framework

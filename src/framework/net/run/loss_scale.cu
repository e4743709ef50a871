#include "framework/kit/gpu/loops.cuh"
#include "framework/net/run/loss_scale.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Elements, ScaleDiff);
INSTANTIATE_KERNEL(Indices, ScaleGradients);
INSTANTIATE_KERNEL(Indices, AdjustLossScale);

}  // namespace framework

#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/normalization/layer_norm.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Lines, LayerNorm);
INSTANTIATE_TYPED_KERNEL(Lines, LayerNormGradient);

}  // namespace framework

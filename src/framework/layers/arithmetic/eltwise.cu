#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/arithmetic/eltwise.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Elements, ChallengeMaximum);
INSTANTIATE_TYPED_KERNEL(Elements, GradientOfWinner);

}  // namespace framework

#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/forks/face/center_loss.hpp"
#include "framework/layers/forks/face/label_specific_add.hpp"
#include "framework/layers/forks/face/margin_kernels.hpp"
#include "framework/layers/loss/loss_sum_kernels.hpp"

namespace framework {

INSTANTIATE_KERNEL(ChannelSums, Total<FormulaTerms<DistanceFromCentre>>);
INSTANTIATE_KERNEL(Indices, FormulaGradient<DistanceFromCentre>);
INSTANTIATE_KERNEL(Indices, CentreGradient);
INSTANTIATE_KERNEL(Indices, AddMargin);
INSTANTIATE_KERNEL(Lines, ApplyMargin);
INSTANTIATE_KERNEL(Indices, MarginGradients);

}  // namespace framework

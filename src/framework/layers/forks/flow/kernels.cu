#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/forks/flow/channel_norm.hpp"
#include "framework/layers/forks/flow/correlation.hpp"
#include "framework/layers/forks/flow/filtering.hpp"
#include "framework/layers/forks/flow/flow_warp.hpp"
#include "framework/layers/forks/flow/l1_loss.hpp"
#include "framework/layers/loss/loss_sum_kernels.hpp"

namespace framework {

INSTANTIATE_KERNEL(Lines, NormOfChannels);
INSTANTIATE_KERNEL(Lines, NormOfChannelsGradient);
INSTANTIATE_KERNEL(Indices, Correlate);
INSTANTIATE_KERNEL(Indices, CorrelationGradient);
INSTANTIATE_KERNEL(Indices, FilterMaps);
INSTANTIATE_KERNEL(Indices, WarpByFlow);
INSTANTIATE_KERNEL(Indices, WarpFlowGradient);
INSTANTIATE_KERNEL(Indices, WarpImageGradient);
INSTANTIATE_KERNEL(ChannelSums, Total<FormulaTerms<FlowError>>);
INSTANTIATE_KERNEL(Indices, FormulaGradient<FlowError>);

}  // namespace framework

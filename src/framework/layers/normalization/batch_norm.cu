#include "framework/gpu/loops.cuh"
#include "framework/layers/normalization/batch_norm_kernels.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(ChannelSums, MeasureBatch);
INSTANTIATE_KERNEL(Indices, RecallMoments);
INSTANTIATE_TYPED_KERNEL(Channels, NormalizeBatch);
INSTANTIATE_TYPED_KERNEL(ChannelSums, SumGradients, false);
INSTANTIATE_TYPED_KERNEL(ChannelSums, SumGradients, true);
INSTANTIATE_TYPED_KERNEL(Channels, NormalizeBatchGradient, false);
INSTANTIATE_TYPED_KERNEL(Channels, NormalizeBatchGradient, true);

}  // namespace framework

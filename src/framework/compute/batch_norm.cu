#include "framework/compute/batch_norm_kernels.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_TYPED_KERNEL(ChannelSums, MomentsOfBatch);
INSTANTIATE_KERNEL(Indices, MomentsFromRunningSums);
INSTANTIATE_TYPED_KERNEL(Channels, NormalizeBatch, activations::Relu);
INSTANTIATE_TYPED_KERNEL(Channels, NormalizeBatch, Activation);

#define INSTANTIATE_BACKWARD(T, ...)                             \
  INSTANTIATE_KERNEL(ChannelSums, SumGradients<T, __VA_ARGS__>); \
  INSTANTIATE_KERNEL(Channels, NormalizeBatchGradient<T, __VA_ARGS__>);
#define INSTANTIATE_FOR_TYPE(T, ...)          \
  INSTANTIATE_BACKWARD(T, DerivativeFromMask) \
  INSTANTIATE_BACKWARD(T, DerivativeFromSign) \
  INSTANTIATE_BACKWARD(T, DerivativeFromInput<T>)
FRAMEWORK_ELEMENT_TYPES(INSTANTIATE_FOR_TYPE, )

}  // namespace framework

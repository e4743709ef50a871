#include "framework/compute/pooling_kernels.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/vision/stochastic_pooling.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Images, MaxPool, std::uint8_t, 0);
INSTANTIATE_TYPED_KERNEL(Images, MaxPool, std::uint8_t, 2);
INSTANTIATE_TYPED_KERNEL(Images, MaxPool, std::uint8_t, 3);
INSTANTIATE_TYPED_KERNEL(Images, MaxPool, std::int32_t, 0);
INSTANTIATE_TYPED_KERNEL(Images, ChosenCellGradientByBlocks, 2);
INSTANTIATE_TYPED_KERNEL(Images, ChosenCellGradientByBlocks, 3);
INSTANTIATE_TYPED_KERNEL(Images, ChosenCellGradient, std::uint8_t);
INSTANTIATE_TYPED_KERNEL(Images, ChosenCellGradient, std::int32_t);
INSTANTIATE_TYPED_KERNEL(Images, AveragePool);
INSTANTIATE_TYPED_KERNEL(Images, AveragePoolGradient);
#define INSTANTIATE_PLANE_AVERAGE(T, ...) INSTANTIATE_KERNEL(ChannelSums, ChannelMeans<T, T>);
FRAMEWORK_ELEMENT_TYPES(INSTANTIATE_PLANE_AVERAGE, )
INSTANTIATE_TYPED_KERNEL(Channels, PlaneAverageGradient);
INSTANTIATE_KERNEL(Indices, SampledPool<std::uint8_t>);
INSTANTIATE_KERNEL(Indices, SampledPool<std::int32_t>);
INSTANTIATE_KERNEL(Indices, ExpectedPool);
INSTANTIATE_KERNEL(Indices, ExpectedPoolGradient);

}  // namespace framework

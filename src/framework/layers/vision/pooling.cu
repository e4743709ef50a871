#include "framework/gpu/loops.cuh"
#include "framework/layers/vision/pooling_kernels.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Images, MaxPool, std::uint8_t);
INSTANTIATE_TYPED_KERNEL(Images, MaxPool, std::int32_t);
INSTANTIATE_TYPED_KERNEL(Images, ChosenCellGradient, std::uint8_t);
INSTANTIATE_TYPED_KERNEL(Images, ChosenCellGradient, std::int32_t);
INSTANTIATE_TYPED_KERNEL(Images, AveragePool);
INSTANTIATE_TYPED_KERNEL(Images, AveragePoolGradient);

}  // namespace framework

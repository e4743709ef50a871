#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/vision/roi_kernels.hpp"

namespace framework {

INSTANTIATE_KERNEL(Indices, LayBins<RoundedBins>);
INSTANTIATE_KERNEL(Indices, LayBins<SampledBins>);
INSTANTIATE_KERNEL(Indices, InvertBins);
INSTANTIATE_TYPED_KERNEL(Images, RoiMax);
INSTANTIATE_TYPED_KERNEL(Images, RoiMaxGradient);
INSTANTIATE_TYPED_KERNEL(Images, RoiMean);
INSTANTIATE_TYPED_KERNEL(Images, RoiMeanGradient);

}  // namespace framework

#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/normalization/mvn.hpp"
#include "framework/layers/normalization/normalize.hpp"

namespace framework {

INSTANTIATE_KERNEL(ChannelSums, MvnMoments);
INSTANTIATE_KERNEL(Channels, Mvn);
INSTANTIATE_KERNEL(ChannelSums, Total<MvnGradientTerms>);
INSTANTIATE_KERNEL(Channels, MvnGradient);
INSTANTIATE_KERNEL(Lines, Normalize);
INSTANTIATE_KERNEL(Lines, NormalizeGradient);
INSTANTIATE_KERNEL(ChannelSums, Total<NormalizeScaleGradient>);

}  // namespace framework

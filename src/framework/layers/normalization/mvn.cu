#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/normalization/mvn.hpp"

namespace framework {

INSTANTIATE_KERNEL(ChannelSums, MvnMoments);
INSTANTIATE_KERNEL(Channels, Mvn);
INSTANTIATE_KERNEL(ChannelSums, Total<MvnGradientTerms>);
INSTANTIATE_KERNEL(Channels, MvnGradient);

}  // namespace framework

#include "framework/families/situation/layers/mil_frame_loss_kernels.hpp"
#include "framework/families/situation/layers/structure_frame_accuracy.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(Lines, situation::SummariseRoles);
INSTANTIATE_KERNEL(Indices, situation::WeighVerbs);
INSTANTIATE_KERNEL(Lines, situation::NormaliseVerbs);
INSTANTIATE_KERNEL(Indices, situation::ScoreEvents);
INSTANTIATE_KERNEL(ChannelSums, Total<situation::NoisyOrTerms>);
INSTANTIATE_KERNEL(Indices, situation::DecodeBestFrames);
INSTANTIATE_KERNEL(Lines, situation::DecodeMarginals);
INSTANTIATE_KERNEL(Lines, situation::FrameGradient);

INSTANTIATE_KERNEL(Lines, situation::CompareFrames);
INSTANTIATE_KERNEL(Lines, situation::ComputeMeasures);

}  // namespace framework

#include "framework/gpu/loops.cuh"
#include "framework/layers/situation/frame_accuracy.hpp"
#include "framework/layers/situation/frame_loss_kernels.hpp"

namespace framework {

INSTANTIATE_KERNEL(Lines, SummariseRoles);
INSTANTIATE_KERNEL(Indices, WeighVerbs);
INSTANTIATE_KERNEL(Lines, NormaliseVerbs);
INSTANTIATE_KERNEL(Indices, ScoreEvents);
INSTANTIATE_KERNEL(ChannelSums, Total<NoisyOrTerms>);
INSTANTIATE_KERNEL(Indices, DecodeBestFrames);
INSTANTIATE_KERNEL(Lines, DecodeMarginals);
INSTANTIATE_KERNEL(Lines, FrameGradient);

INSTANTIATE_KERNEL(Lines, JudgeFrames);
INSTANTIATE_KERNEL(Lines, TallyFrames);

}  // namespace framework

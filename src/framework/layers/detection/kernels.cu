#include "framework/gpu/loops.cuh"
#include "framework/layers/detection/multibox_loss.hpp"
#include "framework/layers/detection/proposal_kernels.hpp"

namespace framework {

INSTANTIATE_KERNEL(Indices, LayOutPriors);
INSTANTIATE_KERNEL(Indices, DecodeBoxes);

INSTANTIATE_KERNEL(Indices, ChooseTargets);
INSTANTIATE_KERNEL(Jobs, FindFirstChoices);
INSTANTIATE_KERNEL(Jobs, ClaimCandidates);
INSTANTIATE_KERNEL(Indices, MeasurePriors);
INSTANTIATE_KERNEL(Jobs, CountHardest);
INSTANTIATE_KERNEL(ChannelSums, Total<FormulaTerms<MultiBoxTerms>>);
INSTANTIATE_KERNEL(Indices, FormulaGradient<LocationSlopes>);
INSTANTIATE_KERNEL(Indices, FormulaGradient<ConfidenceSlopes>);

INSTANTIATE_KERNEL(Indices, DecodeAnchors);
INSTANTIATE_KERNEL(Indices, WriteProposals);

}  // namespace framework

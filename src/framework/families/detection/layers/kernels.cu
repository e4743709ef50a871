#include "framework/families/detection/layers/multibox_loss.hpp"
#include "framework/families/detection/layers/proposal_kernels.hpp"
#include "framework/families/detection/layers/raw_yolo_kernels.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(Indices, detection::LayOutPriors);
INSTANTIATE_KERNEL(Indices, detection::DecodeBoxes);

INSTANTIATE_KERNEL(Indices, detection::MatchByThreshold);
INSTANTIATE_KERNEL(Jobs, detection::FindBestCandidates);
INSTANTIATE_KERNEL(Jobs, detection::MatchBipartite);
INSTANTIATE_KERNEL(Indices, detection::ComputePriorLosses);
INSTANTIATE_KERNEL(Jobs, detection::SelectHardest);
INSTANTIATE_KERNEL(ChannelSums, Total<FormulaTerms<detection::MultiBoxTerms>>);
INSTANTIATE_KERNEL(Indices, FormulaGradient<detection::LocationDerivatives>);
INSTANTIATE_KERNEL(Indices, FormulaGradient<detection::ConfidenceDerivatives>);

INSTANTIATE_KERNEL(Indices, detection::DecodeAnchors);
INSTANTIATE_KERNEL(Indices, detection::WriteProposals);

INSTANTIATE_KERNEL(Indices, detection::DecodeRawHead);
INSTANTIATE_KERNEL(Indices, detection::WriteRawDetections);

}  // namespace framework

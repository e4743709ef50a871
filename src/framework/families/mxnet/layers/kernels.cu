// Instantiates the kernels of MXNet's layers for the GPU.
#include "framework/families/mxnet/layers/broadcast_eltwise.hpp"
#include "framework/families/mxnet/layers/make_loss.hpp"
#include "framework/families/mxnet/layers/multibox_detection.hpp"
#include "framework/families/mxnet/layers/multibox_prior.hpp"
#include "framework/families/mxnet/layers/multibox_target.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_KERNEL(Indices, mxnet::CombineStretched);
INSTANTIATE_KERNEL(Lines, mxnet::SumOverStretchedAxes);
INSTANTIATE_KERNEL(ChannelSums, Total<mxnet::MakeLossTerms>);
INSTANTIATE_KERNEL(Elements, mxnet::MakeLossGradient);
INSTANTIATE_KERNEL(Indices, mxnet::LayOutAnchors);
INSTANTIATE_KERNEL(Indices, mxnet::KeyAnchors);
INSTANTIATE_KERNEL(Indices, mxnet::WriteRows);
INSTANTIATE_KERNEL(Indices, mxnet::RestoreClasses);
INSTANTIATE_KERNEL(Indices, mxnet::ReadTargets);
INSTANTIATE_KERNEL(Indices, mxnet::WriteTargets);
INSTANTIATE_KERNEL(Jobs, mxnet::MarkNegatives);

}  // namespace framework

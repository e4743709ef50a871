#include "framework/gpu/loops.cuh"
#include "framework/layers/darknet/conv_lstm_kernels.hpp"
#include "framework/layers/darknet/image_counter.hpp"
#include "framework/layers/darknet/rearranging_kernels.hpp"
#include "framework/layers/darknet/region_kernels.hpp"
#include "framework/layers/darknet/yolo_kernels.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Images, MoveBlocks);
INSTANTIATE_TYPED_KERNEL(Images, DepthMaximum);
INSTANTIATE_TYPED_KERNEL(Images, DepthMaximumGradient);
INSTANTIATE_KERNEL(Indices, CountImages);
INSTANTIATE_TYPED_KERNEL(Elements, PassGradientAfter);

INSTANTIATE_KERNEL(Indices, yolo::ActivateRegion);
INSTANTIATE_KERNEL(Indices, yolo::ActivateYolo);
INSTANTIATE_KERNEL(Indices, yolo::RegionDescent);
INSTANTIATE_KERNEL(Indices, yolo::YoloDescent);
INSTANTIATE_KERNEL(Indices, yolo::GradientFromDescent);
INSTANTIATE_KERNEL(Indices, yolo::DecodeHead);
INSTANTIATE_KERNEL(ChannelSums, Total<yolo::LossShares>);

INSTANTIATE_KERNEL(Indices, conv_lstm::UpdateCell);
INSTANTIATE_KERNEL(Indices, conv_lstm::EmitHidden);
INSTANTIATE_KERNEL(Indices, conv_lstm::EmitHiddenGradient);
INSTANTIATE_KERNEL(Indices, conv_lstm::UpdateCellGradient);

}  // namespace framework

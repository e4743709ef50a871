#include "framework/families/darknet/layers/conv_lstm_kernels.hpp"
#include "framework/families/darknet/layers/depth_pooling.hpp"
#include "framework/families/darknet/layers/image_counter.hpp"
#include "framework/families/darknet/layers/region_loss.hpp"
#include "framework/families/darknet/layers/reorg3d_kernels.hpp"
#include "framework/families/darknet/layers/stop_gradient.hpp"
#include "framework/families/darknet/layers/yolo_boxes.hpp"
#include "framework/families/darknet/layers/yolo_loss.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Images, darknet::MoveBlocks);
INSTANTIATE_TYPED_KERNEL(Images, darknet::DepthMaximum);
INSTANTIATE_TYPED_KERNEL(Images, darknet::DepthMaximumGradient);
INSTANTIATE_KERNEL(Indices, darknet::CountImages);
INSTANTIATE_TYPED_KERNEL(Elements, darknet::PassGradientAfter);

INSTANTIATE_KERNEL(Indices, darknet::yolo::ActivateRegion);
INSTANTIATE_KERNEL(Indices, darknet::yolo::ActivateYolo);
INSTANTIATE_KERNEL(Indices, darknet::yolo::RegionDescent);
INSTANTIATE_KERNEL(Indices, darknet::yolo::YoloDescent);
INSTANTIATE_KERNEL(Indices, darknet::yolo::GradientFromDescent);
INSTANTIATE_KERNEL(Indices, darknet::yolo::DecodeHead);
INSTANTIATE_KERNEL(ChannelSums, Total<darknet::yolo::LossShares>);

INSTANTIATE_KERNEL(Indices, darknet::conv_lstm::UpdateCell);
INSTANTIATE_KERNEL(Indices, darknet::conv_lstm::EmitHidden);
INSTANTIATE_KERNEL(Indices, darknet::conv_lstm::EmitHiddenGradient);
INSTANTIATE_KERNEL(Indices, darknet::conv_lstm::UpdateCellGradient);

}  // namespace framework

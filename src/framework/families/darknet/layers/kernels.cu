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
INSTANTIATE_KERNEL(Indices, darknet::yolo::RegionDeltas);
INSTANTIATE_KERNEL(Indices, darknet::yolo::YoloDeltas);
INSTANTIATE_KERNEL(Indices, darknet::yolo::GradientFromDeltas);
INSTANTIATE_KERNEL(Indices, darknet::yolo::DecodeHead);
INSTANTIATE_KERNEL(ChannelSums, Total<darknet::yolo::ReportedLossTerms>);

INSTANTIATE_KERNEL(Indices, darknet::conv_lstm::UpdateCell);
INSTANTIATE_KERNEL(Indices, darknet::conv_lstm::UpdateHidden);
INSTANTIATE_KERNEL(Indices, darknet::conv_lstm::UpdateHiddenGradient);
INSTANTIATE_KERNEL(Indices, darknet::conv_lstm::UpdateCellGradient);

}  // namespace framework

#include "framework/families/darknet/layers/centre_crop.hpp"
#include "framework/families/darknet/layers/conv_lstm_kernels.hpp"
#include "framework/families/darknet/layers/crnn.hpp"
#include "framework/families/darknet/layers/darknet_activation.hpp"
#include "framework/families/darknet/layers/darknet_loss.hpp"
#include "framework/families/darknet/layers/depth_pooling.hpp"
#include "framework/families/darknet/layers/drop_block.hpp"
#include "framework/families/darknet/layers/image_counter.hpp"
#include "framework/families/darknet/layers/normalize_channels.hpp"
#include "framework/families/darknet/layers/region_loss.hpp"
#include "framework/families/darknet/layers/reorg3d_kernels.hpp"
#include "framework/families/darknet/layers/sample_like.hpp"
#include "framework/families/darknet/layers/stop_gradient.hpp"
#include "framework/families/darknet/layers/yolo_boxes.hpp"
#include "framework/families/darknet/layers/yolo_loss.hpp"
#include "framework/families/darknet/layers/yolo_v1_kernels.hpp"
#include "framework/kit/activation_kernels.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Images, darknet::MoveBlocks);
INSTANTIATE_TYPED_KERNEL(Images, darknet::DepthMaximum);
INSTANTIATE_TYPED_KERNEL(Images, darknet::DepthMaximumGradient);
INSTANTIATE_KERNEL(Indices, darknet::CountImages);
INSTANTIATE_TYPED_KERNEL(Elements, darknet::PassGradientAfter);
INSTANTIATE_TYPED_KERNEL(Elements, ApplyFunction, darknet::RareFunction);
INSTANTIATE_TYPED_KERNEL(Elements, ApplyDerivative, darknet::RareFunction);
INSTANTIATE_KERNEL(Lines, darknet::NormalizeChannels);
INSTANTIATE_KERNEL(Lines, darknet::NormalizeChannelsGradient);
INSTANTIATE_TYPED_KERNEL(Images, darknet::SampleCells);
INSTANTIATE_KERNEL(Indices, darknet::DrawBlocks);
INSTANTIATE_TYPED_KERNEL(Images, darknet::ApplyBlocks);
INSTANTIATE_KERNEL(Indices, darknet::PlaceWindows);
INSTANTIATE_KERNEL(Images, darknet::SampleWindows);
INSTANTIATE_KERNEL(ChannelSums, Total<darknet::ResidualLossTerms>);
INSTANTIATE_KERNEL(Indices, darknet::ResidualGradient);
INSTANTIATE_KERNEL(Indices, darknet::SumActivated);
INSTANTIATE_KERNEL(Indices, darknet::ActivatedTermGradient);

INSTANTIATE_KERNEL(Indices, darknet::yolo::ActivateRegion);
INSTANTIATE_KERNEL(Indices, darknet::yolo::ActivateYolo);
INSTANTIATE_KERNEL(Indices, darknet::yolo::RegionDeltas);
INSTANTIATE_KERNEL(Indices, darknet::yolo::YoloDeltas);
INSTANTIATE_KERNEL(Indices, darknet::yolo::GradientFromDeltas);
INSTANTIATE_KERNEL(Indices, darknet::yolo::DecodeHead);
INSTANTIATE_KERNEL(Indices, darknet::yolo::ActivateCells);
INSTANTIATE_KERNEL(Indices, darknet::yolo::DecodeCells);
INSTANTIATE_KERNEL(Indices, darknet::yolo::CellDeltas);
INSTANTIATE_KERNEL(ChannelSums, Total<darknet::yolo::ReportedLossTerms>);

INSTANTIATE_KERNEL(Indices, darknet::conv_lstm::UpdateCell);
INSTANTIATE_KERNEL(Indices, darknet::conv_lstm::UpdateHidden);
INSTANTIATE_KERNEL(Indices, darknet::conv_lstm::UpdateHiddenGradient);
INSTANTIATE_KERNEL(Indices, darknet::conv_lstm::UpdateCellGradient);

}  // namespace framework

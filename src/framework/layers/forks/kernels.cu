#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/forks/axpy.hpp"
#include "framework/layers/forks/clamp.hpp"
#include "framework/layers/forks/interp.hpp"
#include "framework/layers/forks/normalize.hpp"
#include "framework/layers/forks/psroi_pooling.hpp"
#include "framework/layers/forks/roi_align.hpp"
#include "framework/layers/forks/roi_pooling.hpp"
#include "framework/layers/forks/roi_warping.hpp"
#include "framework/layers/forks/segmentation/seg_accuracy.hpp"
#include "framework/layers/forks/smooth_l1_loss.hpp"
#include "framework/layers/forks/strided_copy.hpp"
#include "framework/layers/forks/unpooling.hpp"
#include "framework/layers/forks/upsample.hpp"
#include "framework/layers/loss/loss_sum_kernels.hpp"

namespace framework {

INSTANTIATE_KERNEL(Lines, Normalize);
INSTANTIATE_KERNEL(Lines, NormalizeGradient);
INSTANTIATE_KERNEL(ChannelSums, Total<NormalizeScaleGradient>);
INSTANTIATE_KERNEL(Indices, ClampValues);

INSTANTIATE_TYPED_KERNEL(Indices, CopyStrided, float);
INSTANTIATE_TYPED_KERNEL(Indices, CopyStrided, BFloat16);
INSTANTIATE_TYPED_KERNEL(Indices, CopyStrided, Float16);

INSTANTIATE_TYPED_KERNEL(Channels, Axpy);
INSTANTIATE_TYPED_KERNEL(ChannelSums, AxpyGradients);

INSTANTIATE_TYPED_KERNEL(Images, ResampleMaps, NearestRule);
INSTANTIATE_TYPED_KERNEL(Images, ResampleMaps, LinearRule);
INSTANTIATE_TYPED_KERNEL(Images, ResampleMaps, WindowRule);
INSTANTIATE_KERNEL(Lines, Unpool);

INSTANTIATE_KERNEL(Indices, ComputeBins<RoundedBins>);
INSTANTIATE_KERNEL(Indices, ComputeBins<SampledBins>);
INSTANTIATE_KERNEL(Indices, ComputeBins<TouchedBins>);
INSTANTIATE_KERNEL(Indices, ComputeBins<WarpedBins>);
INSTANTIATE_KERNEL(Indices, InvertBins);
INSTANTIATE_KERNEL(Indices, PositionSensitiveMean);
INSTANTIATE_KERNEL(Indices, PositionSensitiveGradient);
INSTANTIATE_TYPED_KERNEL(Images, RoiMax);
INSTANTIATE_TYPED_KERNEL(Images, RoiMaxGradient);
INSTANTIATE_TYPED_KERNEL(Images, RoiMean);
INSTANTIATE_TYPED_KERNEL(Images, RoiMeanGradient);

INSTANTIATE_KERNEL(ChannelSums, Total<FormulaTerms<SmoothL1Error>>);
INSTANTIATE_KERNEL(Indices, FormulaGradient<SmoothL1Error>);
INSTANTIATE_KERNEL(Indices, SmoothL1ByPosition);
INSTANTIATE_KERNEL(Indices, BestClass);

}  // namespace framework

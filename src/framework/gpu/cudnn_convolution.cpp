#include "framework/gpu/cudnn_convolution.hpp"

#include <array>

#include "framework/error.hpp"
#include "framework/gpu/cudnn_engines.hpp"

namespace framework::gpu {
namespace {

using Axis = ConvolutionGeometry::Axis;
using cudnn::Descriptor;

// The three passes take the same six things under different names.
struct Names {
  const char* label;
  cudnnBackendDescriptorType_t operation;
  cudnnBackendAttributeName_t x, w, y, convolution, alpha, beta;
};

constexpr std::array<Names, 3> kNames{{
    {"forward", CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {"data", CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {"filter", CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
}};

const Names& NamesOf(ConvolutionPass pass) { return kNames.at(static_cast<std::size_t>(pass)); }

// `leading`, then one size of each spatial axis. cuDNN wants two or three, so a single one gets a trivial one first.
Shape Sizes(const ConvolutionGeometry& geometry, std::int64_t Axis::* size, Shape leading = {}) {
  if (geometry.num_axes == 1) leading.push_back(Axis{}.*size);
  for (int i = 0; i < geometry.num_axes; ++i) leading.push_back(geometry.axis[i].*size);
  return leading;
}

cudnn::EngineList ListEngines(const ConvolutionJob& job, const std::string& device_profile) {
  const ConvolutionGeometry& g = job.geometry;
  const Shape pads = Sizes(g, &Axis::pad);
  Descriptor convolution(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  convolution.Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .Set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .Set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, std::int64_t{std::ssize(pads)})
      .Set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, pads)
      .Set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, pads)
      .Set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, Sizes(g, &Axis::stride))
      .Set(CUDNN_ATTR_CONVOLUTION_DILATIONS, Sizes(g, &Axis::dilation))
      .Finalize();

  const Names& names = NamesOf(job.pass);
  Descriptor operation(names.operation);
  operation.Set(names.x, cudnn::Tensor(0, Sizes(g, &Axis::in, {g.batch, g.in_channels}), job.format))
      .Set(names.w, cudnn::Tensor(1, Sizes(g, &Axis::kernel, {g.out_channels, g.in_channels / g.groups}), job.format))
      .Set(names.y, cudnn::Tensor(2, Sizes(g, &Axis::out, {g.batch, g.out_channels}), job.format))
      .Set(names.convolution, convolution)
      .Set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F)
      .Set(names.beta, CUDNN_TYPE_FLOAT, 0.0F)
      .Finalize();
  return {std::span(&operation, 1), job.tensor_cores, device_profile};
}

std::string KeyOf(const ConvolutionJob& job) {
  const ConvolutionGeometry& g = job.geometry;
  const char* arithmetic = job.format.type == DataType::kBFloat16 ? "bf16" : job.tensor_cores ? "tf32" : "fp32";
  std::string key =
      Text(NamesOf(job.pass).label, ' ', arithmetic, job.format.layout == Layout::kPlain ? " nchw " : " nhwc ", g.batch,
           ' ', g.in_channels, '>', g.out_channels, '/', g.groups);
  for (const Axis& axis : std::span(g.axis, g.num_axes)) {
    key += Text(' ', axis.in, 'k', axis.kernel, 's', axis.stride, 'p', axis.pad, 'd', axis.dilation);
  }
  return key;
}

}  // namespace

bool Convolve(const ConvolutionJob& job, const void* x, const void* w, const void* y, Workspace& workspace) {
  const ConvolutionGeometry& g = job.geometry;
  const cudnn::Problem problem{.key = KeyOf(job),
                               .multiplications = static_cast<double>(g.batch * g.out_channels * g.out_area()) *
                                                  static_cast<double>(g.filter_size()),
                               .list_engines = [&job] { return ListEngines(job, ""); }};
  // cuDNN takes inputs and outputs in one array.
  const std::array tensors{const_cast<void*>(x), const_cast<void*>(w), const_cast<void*>(y)};
  return cudnn::Run(problem, tensors, workspace);
}

bool HasEngine(const ConvolutionJob& job, const std::string& device_profile) {
  const cudnn::EngineList list = ListEngines(job, device_profile);
  for (std::size_t i = 0; i < list.precompiled(); ++i) {
    if (list.Build(i)) return true;
  }
  return false;
}

}  // namespace framework::gpu

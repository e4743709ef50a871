#include "framework/gpu/cudnn_convolution.hpp"

#include <array>
#include <optional>
#include <vector>

#include "framework/error.hpp"
#include "framework/gpu/cudnn_engines.hpp"
#include "framework/kit/element_types.hpp"

namespace framework::gpu {
namespace {

using Axis = ConvolutionGeometry::Axis;
using cudnn::Descriptor;

// The three passes take the same six things under different names.
struct Names {
  cudnnBackendDescriptorType_t operation;
  cudnnBackendAttributeName_t x, w, y, convolution, alpha, beta;
};

constexpr std::array<Names, 3> kNames{{
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
}};

const Names& NamesOf(ConvolutionPass pass) { return kNames.at(static_cast<std::size_t>(pass)); }

// Returns `leading`, followed by one size of each spatial axis. cuDNN wants two or three axes, so a single one gets a
// trivial one before it.
Shape Sizes(const ConvolutionGeometry& geometry, std::int64_t Axis::* size, Shape leading = {}) {
  if (geometry.num_axes == 1) leading.push_back(Axis{}.*size);
  for (int i = 0; i < geometry.num_axes; ++i) leading.push_back(geometry.axis[i].*size);
  return leading;
}

enum TensorId : std::uint8_t { kX, kW, kY, kBias, kResidual, kFirstVirtual };

Descriptor Convolution(const ConvolutionJob& job, const Descriptor& y) {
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
  return Descriptor(names.operation)
      .Set(names.x, cudnn::Tensor(kX, Sizes(g, &Axis::in, {g.batch, g.in_channels}), job.format))
      .Set(names.w, cudnn::Tensor(kW, Sizes(g, &Axis::kernel, {g.out_channels, g.in_channels / g.groups}), job.format))
      .Set(names.y, y)
      .Set(names.convolution, convolution)
      .Set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F)
      .Set(names.beta, CUDNN_TYPE_FLOAT, 0.0F)
      .Finalize();
}

// y = x + addend, or without one, y = relu(x).
Descriptor Pointwise(const Descriptor& x, const std::optional<Descriptor>& addend, const Descriptor& y) {
  Descriptor function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  function
      .Set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE,
           addend ? CUDNN_POINTWISE_ADD : CUDNN_POINTWISE_RELU_FWD)
      .Set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .Finalize();
  Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.Set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function)
      .Set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, x)
      .Set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, y);
  if (addend) operation.Set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *addend);
  return operation.Finalize();
}

// Only this order of operations has precompiled engines: convolution, residual, bias, ReLU.
cudnn::EngineList ListEngines(const ConvolutionJob& job, const FusedEpilogue& epilogue,
                              const std::string& device_profile) {
  const ConvolutionGeometry& g = job.geometry;
  const Shape shape = Sizes(g, &Axis::out, {g.batch, g.out_channels});
  Shape bias_shape(shape.size(), 1);
  bias_shape[1] = g.out_channels;
  std::vector<std::optional<Descriptor>> addends;
  if (epilogue.residual != nullptr) addends.emplace_back(cudnn::Tensor(kResidual, shape, job.format));
  if (epilogue.bias != nullptr) addends.emplace_back(cudnn::Tensor(kBias, bias_shape, job.format));
  if (epilogue.relu) addends.emplace_back();

  std::vector<Descriptor> results;
  results.reserve(addends.size() + 1);
  for (int i = 0; i < std::ssize(addends); ++i) {
    results.push_back(cudnn::Tensor(kFirstVirtual + i, shape, {.layout = job.format.layout}, /*is_virtual=*/true));
  }
  results.push_back(cudnn::Tensor(kY, shape, job.format));
  std::vector operations{Convolution(job, results.front())};
  for (std::size_t i = 0; i < addends.size(); ++i)
    operations.push_back(Pointwise(results[i], addends[i], results[i + 1]));
  return {operations, job.tensor_cores, device_profile};
}

cudnn::Problem ProblemOf(const ConvolutionJob& job, const FusedEpilogue& epilogue) {
  const ConvolutionGeometry& g = job.geometry;
  return {.key = Text(job.key, epilogue.residual != nullptr ? " add" : "", epilogue.bias != nullptr ? " bias" : "",
                      epilogue.relu ? " relu" : ""),
          .multiplications =
              static_cast<double>(g.batch * g.out_channels * g.out_area()) * static_cast<double>(g.filter_size()),
          .list_engines = [&job, epilogue] { return ListEngines(job, epilogue, ""); }};
}

}  // namespace

bool Convolve(const ConvolutionJob& job, const void* x, const void* w, const void* y, Workspace& workspace) {
  return cudnn::Run(ProblemOf(job, {}), std::array{x, w, y}, workspace);
}

void ConvolveFused(const ConvolutionJob& job, const void* x, const void* w, const FusedEpilogue& epilogue, void* y,
                   Workspace& workspace, const std::function<void()>& unfused) {
  cudnn::Problem problem = ProblemOf(job, epilogue);
  problem.fallback = unfused;
  std::vector<const void*> tensors{x, w, y, epilogue.bias};
  if (epilogue.residual != nullptr) tensors.push_back(epilogue.residual);
  if (!cudnn::Run(problem, tensors, workspace)) unfused();
}

bool HasEngine(const ConvolutionJob& job, const FusedEpilogue& epilogue, const std::string& device_profile) {
  const cudnn::EngineList list = ListEngines(job, epilogue, device_profile);
  for (std::size_t i = 0; i < list.precompiled(); ++i) {
    if (list.Build(i)) return true;
  }
  return false;
}

}  // namespace framework::gpu

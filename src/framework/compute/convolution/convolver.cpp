#include "framework/compute/convolution/convolver.hpp"

#include "framework/compute/convolution/depthwise.hpp"
#include "framework/compute/convolution/im2col.hpp"
#include "framework/compute/copy.hpp"
#include "framework/compute/multiply.hpp"
#include "framework/error.hpp"
#include "framework/gpu/convert.hpp"
#include "framework/gpu/cudnn_convolution.hpp"

namespace framework {
namespace {

bool UsesCudnn(const Convolver& c) {
  return c.device == Device::kGpu && Convolver::Accelerated(c.device, c.geometry.num_axes);
}

// False if the general path has to do it.
bool TryCudnn(const Convolver& c, ConvolutionPass pass, const void* x, const void* w, const void* y) {
  if constexpr (kWithCudnn) {
    if (UsesCudnn(c) && gpu::Convolve({pass, c.geometry, c.format, c.tensor_cores}, x, w, y, c.workspace)) return true;
  }
  if (c.format != Format{}) throw Error("cuDNN has no engine for this convolution in this precision; use fp32");
  return false;
}

// One image at a time, as a product of each group's filters with its rows of the unrolled image.
class ByColumns {
 public:
  explicit ByColumns(const Convolver& convolver)
      : c_(convolver),
        g_(convolver.geometry),
        filters_(g_.out_channels / g_.groups),
        columns_(g_.IsPointwise() ? nullptr
                                  : c_.workspace.Temporary<float>(
                                        c_.device, Count({g_.in_channels, g_.kernel_area(), g_.out_area()}))) {}

  void Forward(const float* x, const float* w, float* y) const {
    const GemmProblem product{.m = filters_, .n = g_.out_area(), .k = g_.filter_size(), .tf32 = c_.tensor_cores};
    for (std::int64_t n = 0; n < g_.batch; ++n) {
      MultiplyGroups(product, w, Unroll(x + n * in_size()), y + n * out_size());
    }
  }

  void BackwardData(const float* dy, const float* w, float* dx) const {
    const GemmProblem product{
        .m = g_.filter_size(), .n = g_.out_area(), .k = filters_, .transpose_a = true, .tf32 = c_.tensor_cores};
    for (std::int64_t n = 0; n < g_.batch; ++n) {
      float* image = dx + n * in_size();
      MultiplyGroups(product, w, dy + n * out_size(), columns_ != nullptr ? columns_ : image);
      if (columns_ == nullptr) continue;
      const Col2im kernel{g_, columns_, image};
      Launch(c_.device, kernel.Domain(), kernel);
    }
  }

  void BackwardFilter(const float* x, const float* dy, float* dw) const {
    const GemmProblem product{.m = filters_,
                              .n = g_.filter_size(),
                              .k = g_.out_area(),
                              .transpose_b = true,
                              .accumulate = true,
                              .tf32 = c_.tensor_cores};
    for (std::int64_t n = 0; n < g_.batch; ++n)
      MultiplyGroups(product, dy + n * out_size(), Unroll(x + n * in_size()), dw);
  }

 private:
  std::int64_t in_size() const { return g_.in_channels * g_.in_area(); }
  std::int64_t out_size() const { return g_.out_channels * g_.out_area(); }

  const float* Unroll(const float* image) const {
    if (columns_ == nullptr) return image;
    const Im2col kernel{g_, image, columns_};
    Launch(c_.device, kernel.Domain(), kernel);
    return columns_;
  }

  void MultiplyGroups(const GemmProblem& p, const float* a, const float* b, float* c) const {
    for (std::int64_t group = 0; group < g_.groups; ++group) {
      Gemm(c_.device, c_.workspace, p, a + group * p.m * p.k, b + group * p.k * p.n, c + group * p.m * p.n);
    }
  }

  const Convolver& c_;
  const ConvolutionGeometry& g_;
  std::int64_t filters_;
  float* columns_;
};

// What ByColumns works on. On the CPU, buffers convert channels-last images for it.
const float* Plain(Device device, Buffer& buffer) {
  return device == Device::kCpu ? buffer.ReadPlain() : static_cast<const float*>(buffer.Read(device));
}

float* PlainResult(Device device, Buffer& buffer) {
  return device == Device::kCpu ? buffer.OverwritePlain() : static_cast<float*>(buffer.Overwrite(device));
}

bool UsesHost(const Convolver& c) { return c.device == Device::kCpu && c.format != Format{}; }

const float* HostImage(Buffer& buffer) { return static_cast<const float*>(buffer.Read(Device::kCpu)); }
float* HostResult(Buffer& buffer) { return static_cast<float*>(buffer.Overwrite(Device::kCpu)); }
cpu::Filters HostFilters(const Blob& weights) { return {weights.cpu_data(), weights.data_buffer()->version()}; }

bool TryHostForward(const Convolver& c, Buffer& x, const Blob& weights, const Epilogue& epilogue, Buffer& y) {
  const cpu::Tail tail{epilogue.bias != nullptr ? epilogue.bias->cpu_data() : nullptr,
                       epilogue.residual != nullptr ? epilogue.residual->data(Device::kCpu) : nullptr,
                       epilogue.negative_slope};
  return c.host->Try([&](cpu::ConvolutionMethod& method) {
    return method.Forward(c.geometry, HostImage(x), HostFilters(weights), tail, HostResult(y), c.workspace);
  });
}

}  // namespace

bool Convolver::Accelerated(Device device, int spatial_axes) {
  return (device == Device::kCpu ? kWithOnednn : kWithCudnn) && spatial_axes <= 3;
}

void Convolver::Forward(Buffer& x, const Blob& weights, Buffer& y) const {
  if (geometry.batch == 0) return;
  if (UsesHost(*this)) {
    if (TryHostForward(*this, x, weights, {}, y)) return;
  } else if (IsDepthwise(geometry)) {
    return DepthwiseForward(*this, x, weights, {}, y);
  } else if (TryCudnn(*this, ConvolutionPass::kForward, x.Read(device), weights.data_buffer()->Read(device),
                      y.Overwrite(device))) {
    return;
  }
  ByColumns(*this).Forward(Plain(device, x), weights.data(device), PlainResult(device, y));
}

void Convolver::Forward(Buffer& x, const Blob& weights, const Epilogue& epilogue, WeightCache& bias, Blob& y) const {
  if (geometry.batch == 0) return;
  if (UsesHost(*this)) {
    if (TryHostForward(*this, x, weights, epilogue, *y.data_buffer())) return;
  } else if (IsDepthwise(geometry)) {
    return DepthwiseForward(*this, x, weights, epilogue, *y.data_buffer());
  }
  const auto in_two_passes = [&] {
    Forward(x, weights, *y.data_buffer());
    const Extent plain{geometry.batch, geometry.out_channels, geometry.out_area()};
    epilogue.Forward(device, format.layout == Layout::kPlain ? plain : y.ExtentAround(1, device), y);
  };
  if constexpr (kWithCudnn) {
    if (UsesCudnn(*this) && format.layout == Layout::kChannelsLast && epilogue.bias != nullptr &&
        epilogue.negative_slope.value_or(0) == 0) {
      const gpu::FusedTail tail{
          .bias = bias.Get(device, *epilogue.bias, {.type = format.type}).data_buffer()->Read(device),
          .residual = epilogue.residual != nullptr ? epilogue.residual->data_buffer()->Read(device) : nullptr,
          .relu = epilogue.negative_slope.has_value()};
      gpu::ConvolveFused({ConvolutionPass::kForward, geometry, format, tensor_cores}, x.Read(device),
                         weights.data_buffer()->Read(device), tail, y.data_buffer()->Overwrite(device), workspace,
                         in_two_passes);
      return;
    }
  }
  in_two_passes();
}

void Convolver::BackwardData(Buffer& dy, const Blob& weights, Buffer& dx) const {
  if (geometry.batch == 0) return;
  if (UsesHost(*this)) {
    const auto attempt = [&](cpu::ConvolutionMethod& method) {
      return method.BackwardData(geometry, HostImage(dy), HostFilters(weights), HostResult(dx), workspace);
    };
    if (host->Try(attempt)) return;
  } else if (IsDepthwise(geometry)) {
    return DepthwiseBackwardData(*this, dy, weights, dx);
  } else if (TryCudnn(*this, ConvolutionPass::kData, dx.Overwrite(device), weights.data_buffer()->Read(device),
                      dy.Read(device))) {
    return;
  }
  ByColumns(*this).BackwardData(Plain(device, dy), weights.data(device), PlainResult(device, dx));
}

void Convolver::BackwardFilter(Buffer& x, Buffer& dy, Blob& master) const {
  if (geometry.batch == 0) return;
  if (UsesHost(*this)) {
    const auto attempt = [&](cpu::ConvolutionMethod& method) {
      return method.BackwardFilter(geometry, HostImage(x), HostImage(dy), master.mutable_cpu_diff(), workspace);
    };
    if (host->Try(attempt)) return;
  } else if (IsDepthwise(geometry)) {
    return DepthwiseBackwardFilter(*this, x, dy, master);
  } else if constexpr (kWithCudnn) {
    if (UsesCudnn(*this)) {
      float* sum = master.mutable_diff(device);
      // cuDNN writes the format that it reads, and an engine that is being timed runs many times.
      void* fresh = workspace.Temporary<float>(device, master.count());
      if (TryCudnn(*this, ConvolutionPass::kFilter, x.Read(device), fresh, dy.Read(device))) {
        gpu::Convert(LogicalExtent(master), fresh, format, sum, Format{}, /*accumulate=*/true);
        return;
      }
    }
  }
  ByColumns(*this).BackwardFilter(Plain(device, x), Plain(device, dy), master.mutable_diff(device));
}

}  // namespace framework

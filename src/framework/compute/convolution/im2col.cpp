// Convolution as im2col and matrix products. It takes every problem in plain fp32, and on the CPU any other too.
#include <vector>

#include "framework/compute/convolution/im2col_kernels.hpp"
#include "framework/compute/convolution/method.hpp"
#include "framework/core/buffer.hpp"
#include "framework/core/convert.hpp"
#include "framework/kit/gemm.hpp"
#include "framework/kit/launch.hpp"

namespace framework {
namespace {

// It takes one image at a time, and multiplies each group's filters with its rows of the unrolled image.
class ImageByImage {
 public:
  explicit ImageByImage(const ConvolutionProblem& problem)
      : problem_(problem),
        g_(problem.geometry),
        filters_(g_.out_channels / g_.groups),
        columns_(g_.IsPointwise() ? nullptr
                                  : problem_.workspace->Temporary<float>(
                                        problem_.device, Count({g_.in_channels, g_.kernel_area(), g_.out_area()}))) {}

  void Forward(const float* x, const float* w, float* y) const {
    const GemmProblem product{.m = filters_, .n = g_.out_area(), .k = g_.filter_size(), .tf32 = problem_.tensor_cores};
    for (std::int64_t n = 0; n < g_.batch; ++n) {
      GemmEachGroup(product, w, Unroll(x + n * in_size()), y + n * out_size());
    }
  }

  void BackwardData(const float* dy, const float* w, float* dx) const {
    const GemmProblem product{
        .m = g_.filter_size(), .n = g_.out_area(), .k = filters_, .transpose_a = true, .tf32 = problem_.tensor_cores};
    for (std::int64_t n = 0; n < g_.batch; ++n) {
      float* image = dx + n * in_size();
      GemmEachGroup(product, w, dy + n * out_size(), columns_ != nullptr ? columns_ : image);
      if (columns_ == nullptr) continue;
      const Col2im kernel{g_, columns_, image};
      Launch(problem_.device, kernel.Domain(), kernel);
    }
  }

  void BackwardFilter(const float* x, const float* dy, float* dw) const {
    const GemmProblem product{.m = filters_,
                              .n = g_.filter_size(),
                              .k = g_.out_area(),
                              .transpose_b = true,
                              .accumulate = true,
                              .tf32 = problem_.tensor_cores};
    for (std::int64_t n = 0; n < g_.batch; ++n)
      GemmEachGroup(product, dy + n * out_size(), Unroll(x + n * in_size()), dw);
  }

 private:
  std::int64_t in_size() const { return g_.in_channels * g_.in_area(); }
  std::int64_t out_size() const { return g_.out_channels * g_.out_area(); }

  const float* Unroll(const float* image) const {
    if (columns_ == nullptr) return image;
    const Im2col kernel{g_, image, columns_};
    Launch(problem_.device, kernel.Domain(), kernel);
    return columns_;
  }

  void GemmEachGroup(const GemmProblem& p, const float* a, const float* b, float* c) const {
    for (std::int64_t group = 0; group < g_.groups; ++group) {
      Gemm(problem_.device, *problem_.workspace, p, a + group * p.m * p.k, b + group * p.k * p.n,
           c + group * p.m * p.n);
    }
  }

  const ConvolutionProblem& problem_;
  const ConvolutionGeometry& g_;
  std::int64_t filters_;
  float* columns_;
};

// On the CPU, a buffer converts its values if they have another format.
const float* Plain(Device device, Buffer& buffer) {
  return device == Device::kCpu ? buffer.ReadPlain() : static_cast<const float*>(buffer.Read(device));
}
float* PlainResult(Device device, Buffer& buffer) {
  return device == Device::kCpu ? buffer.OverwritePlain() : static_cast<float*>(buffer.Overwrite(device));
}

// Space-to-depth gives y another shape than its buffer has, so y's conversion has to follow the problem.
Extent LogicalExtentOfY(const ConvolutionProblem& p) {
  return {p.geometry.batch, p.geometry.out_channels, p.geometry.out_area()};
}

const float* PlainY(const ConvolutionProblem& p, Buffer& y, std::vector<float>& converted) {
  if (p.y_format == Format{}) return Plain(p.device, y);
  converted.resize(p.y_extent().count());
  ConvertOnHost(LogicalExtentOfY(p), y.Read(p.device), p.y_format, converted.data(), Format{});
  return converted.data();
}

class Im2colMethod final : public ConvolutionMethod {
  bool Supports(const ConvolutionProblem& p, ConvolutionPass /*pass*/) const override {
    return p.device == Device::kCpu || p.y_format == Format{};
  }

  bool Forward(const ConvolutionProblem& p, Buffer& x, const Blob& weights, const Epilogue& epilogue,
               Buffer& y) override {
    std::vector<float> plain(p.y_format == Format{} ? 0 : p.y_extent().count());
    ImageByImage(p).Forward(Plain(p.device, x), Plain(p.device, *weights.data_buffer()),
                            plain.empty() ? PlainResult(p.device, y) : plain.data());
    if (!plain.empty()) ConvertOnHost(LogicalExtentOfY(p), plain.data(), Format{}, y.Overwrite(p.device), p.y_format);
    epilogue.Apply(p.device, p.y_extent(), y, y);
    return true;
  }

  bool BackwardData(const ConvolutionProblem& p, Buffer& dy, const Blob& weights, Buffer& dx) override {
    std::vector<float> converted;
    ImageByImage(p).BackwardData(PlainY(p, dy, converted), Plain(p.device, *weights.data_buffer()),
                                 PlainResult(p.device, dx));
    return true;
  }

  bool BackwardFilter(const ConvolutionProblem& p, Buffer& x, Buffer& dy, Blob& weights) override {
    std::vector<float> converted;
    ImageByImage(p).BackwardFilter(Plain(p.device, x), PlainY(p, dy, converted), weights.mutable_diff(p.device));
    return true;
  }
};

}  // namespace

std::unique_ptr<ConvolutionMethod> MakeIm2colMethod() { return std::make_unique<Im2colMethod>(); }

}  // namespace framework

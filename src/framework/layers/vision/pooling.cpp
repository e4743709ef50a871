// Pooling takes the maximum, the average or a random cell of each window of (N, C, H, W) images. Along each axis the
// top's size is (size + 2 pad - kernel) / stride + 1, rounded up unless `round_mode` is FLOOR. With MAX, an optional
// second top receives the position of each maximum.
#include <array>
#include <limits>

#include "framework/kit/portable_layer.hpp"
#include "framework/kit/role.hpp"
#include "framework/layers/vision/pooler.hpp"

namespace framework {
namespace {

class PoolingLayer final : public PortableLayer {
  using Pair = std::array<int, 2>;  // A value for the height, and one for the width.

  static constexpr std::int64_t kLargestSize = Pooler::kLargestSize;

  Arity arity() const override { return {1, 1, 1, method() == PoolingMethod::kMaximum ? 2 : 1}; }
  Traits traits() const override {
    if (fields().pool() == caffe::PoolingParameter::STOCHASTIC) return Pooler::PlainTraits(method());
    return {.types = Types::kAny,
            .layouts = param().top_size() == 2 ? Layouts::kPlain : Layouts::kAny,
            .formatted_tops = 1,
            .backward_reads = Reads::kNothing,
            .replayable = true};
  }

  Role role() const override {
    const bool halves = stride_ == Pair{2, 2} && (kernel_ == Pair{2, 2} || kernel_ == Pair{3, 3});
    if (!halves || method() != PoolingMethod::kMaximum || param().top_size() != 1) return {};
    if (keeps_every_window() && pad_ != Pair{0, 0}) return {};  // The role has no empty windows.
    return {HalvingPoolingRole{&pooler_.rows(), &pooler_.columns()}};
  }

  Footprint footprint(const Blobs& /*bottom*/, const Blobs& /*top*/) const override {
    return {.per_batch = pooler_.saved_bytes()};
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const caffe::PoolingParameter& p = fields();
    stride_ = ReadPair("stride", p.has_stride(), p.stride(), "stride", p.has_stride_h() || p.has_stride_w(),
                       {p.stride_h(), p.stride_w()}, 1);
    pad_ = ReadPair("pad", p.has_pad(), p.pad(), "pad", p.has_pad_h() || p.has_pad_w(), {p.pad_h(), p.pad_w()}, 0);
    if (p.has_divisor() && p.pool() != caffe::PoolingParameter::AVE) {
      FailField("pooling_param.divisor", " is for AVE alone; remove it");
    }
    const bool has_kernel_pair = p.has_kernel_h() || p.has_kernel_w();
    if (p.global_pooling()) {
      if (p.has_kernel_size() || has_kernel_pair || p.total_pad() > 0 || stride_ != Pair{1, 1} || pad_ != Pair{0, 0}) {
        FailField("pooling_param.global_pooling", " takes the whole image; remove the kernel size, stride and pad");
      }
      return;
    }
    if (!p.has_kernel_size() && !has_kernel_pair) {
      FailField("pooling_param.kernel_size", " is missing; give it, or kernel_h and kernel_w, or global_pooling: true");
    }
    kernel_ = ReadPair("kernel_size", p.has_kernel_size(), p.kernel_size(), "kernel", has_kernel_pair,
                       {p.kernel_h(), p.kernel_w()}, 1);
    for (const int i : {0, 1}) {
      if (pad_[i] >= kernel_[i]) {
        FailField("pooling_param.pad", " is ", pad_[i], "; use less than the kernel's ", kernel_[i]);
      }
    }
    if (p.has_total_pad()) ReadTotalPad();
  }

  void ReadTotalPad() {
    const std::int64_t total = fields().total_pad();
    if (pad_ != Pair{0, 0}) FailField("pooling_param.total_pad", " is given beside a pad; keep one");
    if (const int most = 2 * (Min(kernel_[0], kernel_[1]) - 1); total > most) {
      FailField("pooling_param.total_pad", " is ", total, ", which leaves windows empty; use at most ", most);
    }
    pad_.fill(static_cast<int>(total / 2));
  }

  Pair ReadPair(const char* name, bool has_both, std::uint32_t both, const char* pair_name, bool has_pair,
                std::array<std::uint32_t, 2> pair, std::uint32_t least) const {
    if (has_both && has_pair) {
      FailField(Text("pooling_param.", name), " is given beside ", pair_name, "_h and ", pair_name,
                "_w; keep one form");
    }
    Pair sizes{};
    for (const int i : {0, 1}) {
      const std::uint32_t size = has_pair ? pair[i] : both;
      if (size < least || size > kLargestSize) {
        FailField(Text("pooling_param.", has_pair ? Text(pair_name, i == 0 ? "_h" : "_w") : name), " is ", size,
                  "; use ", least, size < least ? " or more" : Text(" to ", kLargestSize));
      }
      sizes[i] = static_cast<int>(size);
    }
    return sizes;
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (bottom[0]->num_axes() != 4) {
      Fail(Describe(bottom, 0), " has to have four axes: images, channels, height and width");
    }
    const PoolingAxis rows = Fit(bottom, 0);
    const PoolingAxis columns = Fit(bottom, 1);
    for (Blob* blob : top) blob->Reshape({bottom[0]->num(), bottom[0]->channels(), rows.out, columns.out});
    pooler_.Reshape(method(), *bottom[0], rows, columns, /*gives_mask=*/top.size() == 2);
  }

  PoolingAxis Fit(const Blobs& bottom, int i) const {
    const std::int64_t size = bottom[0]->shape(2 + i);
    if (size < 1 || size > kLargestSize) {
      Fail(Describe(bottom, 0), " needs from 1 to ", kLargestSize, " cells along axis ", 2 + i);
    }
    PoolingAxis axis{.in = static_cast<int>(size), .kernel = kernel_[i], .stride = stride_[i], .pad = pad_[i]};
    if (fields().global_pooling()) axis.kernel = axis.in;
    if (fields().divisor() == caffe::PoolingParameter::CELLS_INSIDE) axis.divisor = PoolingDivisor::kCellsInside;
    if (fields().divisor() == caffe::PoolingParameter::ONE) axis.divisor = PoolingDivisor::kOne;
    if (keeps_every_window()) axis.empty_maximum = std::numeric_limits<float>::lowest();
    const bool round_up = fields().round_mode() != caffe::PoolingParameter::FLOOR;
    const int overhang = round_up ? axis.stride - 1 : 0;
    const int added = fields().has_total_pad() ? static_cast<int>(fields().total_pad()) : 2 * axis.pad + overhang;
    const int travel = axis.in + added - axis.kernel;
    if (travel < 0) {
      Fail("the kernel spans ", axis.kernel, " cells along axis ", 2 + i, ", but ", Describe(bottom, 0), " has only ",
           size, " there, with a pad of ", axis.pad, "; use a smaller kernel, a larger input or global_pooling: true");
    }
    axis.out = travel / axis.stride + 1;
    // Caffe drops a last window that starts outside the image, but only if either axis is padded.
    if (!keeps_every_window() && pad_ != Pair{0, 0} && axis.Start(axis.out - 1) >= axis.in) --axis.out;
    return axis;
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    pooler_.Forward(device, context(), seed(), *bottom[0], *top[0], top.size() == 2 ? top[1] : nullptr);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    pooler_.Backward(device, *top[0], *bottom[0]);
  }

  const caffe::PoolingParameter& fields() const { return param().pooling_param(); }
  PoolingMethod method() const { return MethodOf(fields(), phase()); }
  bool keeps_every_window() const { return fields().round_mode() == caffe::PoolingParameter::FULL; }

  Pair kernel_{};
  Pair stride_{};
  Pair pad_{};
  Pooler pooler_;
};
REGISTER_LAYER("Pooling", PoolingLayer);

}  // namespace
}  // namespace framework

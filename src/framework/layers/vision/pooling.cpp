// Pooling takes the maximum, the average or a random cell of each window of (N, C, H, W) images. Along each axis the
// top's size is (size + 2 pad - kernel) / stride + 1, rounded up unless `round_mode` is FLOOR. With MAX, an optional
// second top receives the position of each maximum.
//
// A video, (N, C, frames, H, W), is pooled over its frames first, and then as images.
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
    if (fields().pool() == caffe::PoolingParameter::STOCHASTIC || is_video_) return Pooler::PlainTraits(method());
    return {.types = Types::kAny,
            .layouts = param().top_size() == 2 ? Layouts::kPlain : Layouts::kAny,
            .formatted_tops = 1,
            .backward_reads = Reads::kNothing,
            .replayable = true};
  }

  Role role() const override {
    const bool halves = stride_ == Pair{2, 2} && (kernel_ == Pair{2, 2} || kernel_ == Pair{3, 3});
    if (!halves || is_video_ || method() != PoolingMethod::kMaximum || param().top_size() != 1) return {};
    if (keeps_every_window() && pad_ != Pair{0, 0}) return {};  // The role has no empty windows.
    return {HalvingPoolingRole{&pooler_.rows(), &pooler_.columns()}};
  }

  Footprint footprint(const Blobs& /*bottom*/, const Blobs& /*top*/) const override {
    return {.per_batch = pooler_.saved_bytes()};
  }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    is_video_ = bottom[0]->num_axes() == 5;
    const caffe::PoolingParameter p = ReadFrameFields(bottom);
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

  // Reads the sizes for the frames. Returns the fields with the rest of each list as a pair.
  caffe::PoolingParameter ReadFrameFields(const Blobs& bottom) {
    caffe::PoolingParameter p = fields();
    const auto take = [&](const char* name, const auto& list, std::uint32_t both, std::uint32_t least) {
      if (!list.empty() && (list.size() != 3 || !is_video_)) {
        FailField(Text("pooling_param.", name, 's'), " has ", list.size(), " sizes; give one for each spatial axis of ",
                  Describe(bottom, 0));
      }
      return is_video_ ? ReadPair(name, true, list.empty() ? both : list[0], name, false, {}, least)[0] : 1;
    };
    frames_.stride = take("stride", p.strides(), p.stride(), 1);
    frames_.pad = take("pad", p.pads(), p.pad(), 0);
    frames_.kernel = take("kernel_size", p.kernel_sizes(), p.global_pooling() ? 1 : p.kernel_size(), 1);
    if (!is_video_) return p;
    const bool has_pair =
        p.has_kernel_h() || p.has_kernel_w() || p.has_stride_h() || p.has_stride_w() || p.has_pad_h() || p.has_pad_w();
    if (has_pair || p.has_total_pad() || param().top_size() > 1 || p.pool() == caffe::PoolingParameter::STOCHASTIC) {
      Fail(Describe(bottom, 0), " is a video; use MAX or AVE, one top, and kernel_size, stride and pad for the sizes");
    }
    if (frames_.pad >= frames_.kernel)
      FailField("pooling_param.pad", " is ", frames_.pad, "; use less than the kernel's ", frames_.kernel);
    if (!p.kernel_sizes().empty()) {
      p.set_kernel_h(p.kernel_sizes(1));
      p.set_kernel_w(p.kernel_sizes(2));
    }
    if (!p.strides().empty()) {
      p.set_stride_h(p.strides(1));
      p.set_stride_w(p.strides(2));
    }
    if (!p.pads().empty()) {
      p.set_pad_h(p.pads(1));
      p.set_pad_w(p.pads(2));
    }
    return p;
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
    const Blob& x = *bottom[0];
    if (x.num_axes() != (is_video_ ? 5 : 4)) {
      Fail(Describe(bottom, 0), " has to have ",
           is_video_ ? "five axes: videos, channels, frames" : "four axes: images, channels", ", height and width");
    }
    const PoolingAxis rows =
        Fit(bottom, x.num_axes() - 2, {.kernel = kernel_[0], .stride = stride_[0], .pad = pad_[0]});
    const PoolingAxis columns =
        Fit(bottom, x.num_axes() - 1, {.kernel = kernel_[1], .stride = stride_[1], .pad = pad_[1]});
    if (is_video_) return ReshapeForVideo(bottom, rows, columns, *top[0]);
    for (Blob* blob : top) blob->Reshape({x.num(), x.channels(), rows.out, columns.out});
    pooler_.Reshape(method(), x, rows, columns, /*gives_mask=*/top.size() == 2);
  }

  // The first step sees the frames as rows, and the pixels of a frame as columns.
  void ReshapeForVideo(const Blobs& bottom, const PoolingAxis& rows, const PoolingAxis& columns, Blob& top) {
    const Blob& x = *bottom[0];
    if (x.count(3) > kLargestSize) Fail(Describe(bottom, 0), " has frames of over ", kLargestSize, " pixels");
    const PoolingAxis frames = Fit(bottom, 2, frames_);
    const auto pixels = static_cast<int>(x.count(3));
    over_frames_.Reshape(method(), x, frames, {.in = pixels, .out = pixels});
    images_.Reshape({x.num(), x.channels() * frames.out, rows.in, columns.in});
    pooler_.Reshape(method(), images_, rows, columns);
    top.Reshape({x.num(), x.channels(), frames.out, rows.out, columns.out});
  }

  // Completes `axis`, which has the kernel, the stride and the pad for the bottom's axis `index`.
  PoolingAxis Fit(const Blobs& bottom, int index, PoolingAxis axis) const {
    const std::int64_t size = bottom[0]->shape(index);
    if (size < 1 || size > kLargestSize) {
      Fail(Describe(bottom, 0), " needs from 1 to ", kLargestSize, " cells along axis ", index);
    }
    axis.in = static_cast<int>(size);
    if (fields().global_pooling()) axis.kernel = axis.in;
    if (fields().divisor() == caffe::PoolingParameter::CELLS_INSIDE) axis.divisor = PoolingDivisor::kCellsInside;
    if (fields().divisor() == caffe::PoolingParameter::ONE) axis.divisor = PoolingDivisor::kOne;
    if (keeps_every_window()) axis.empty_maximum = std::numeric_limits<float>::lowest();
    const bool round_up = fields().round_mode() != caffe::PoolingParameter::FLOOR;
    const int overhang = round_up ? axis.stride - 1 : 0;
    const int added = fields().has_total_pad() ? static_cast<int>(fields().total_pad()) : 2 * axis.pad + overhang;
    const int travel = axis.in + added - axis.kernel;
    if (travel < 0) {
      Fail("the kernel spans ", axis.kernel, " cells along axis ", index, ", but ", Describe(bottom, 0), " has only ",
           size, " there, with a pad of ", axis.pad, "; use a smaller kernel, a larger input or global_pooling: true");
    }
    axis.out = travel / axis.stride + 1;
    // Caffe drops a last window that starts outside the image, but only if some axis is padded.
    const bool is_padded = pad_ != Pair{0, 0} || (is_video_ && frames_.pad > 0);
    if (!keeps_every_window() && is_padded && axis.Start(axis.out - 1) >= axis.in) --axis.out;
    return axis;
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    if (is_video_) over_frames_.Forward(device, context(), seed(), *bottom[0], images_);
    pooler_.Forward(device, context(), seed(), is_video_ ? images_ : *bottom[0], *top[0],
                    top.size() == 2 ? top[1] : nullptr);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    pooler_.Backward(device, *top[0], is_video_ ? images_ : *bottom[0]);
    if (is_video_) over_frames_.Backward(device, images_, *bottom[0]);
  }

  const caffe::PoolingParameter& fields() const { return param().pooling_param(); }
  PoolingMethod method() const { return MethodOf(fields(), phase()); }
  bool keeps_every_window() const { return fields().round_mode() == caffe::PoolingParameter::FULL; }

  Pair kernel_{};
  Pair stride_{};
  Pair pad_{};
  Pooler pooler_;

  bool is_video_ = false;
  PoolingAxis frames_;
  Pooler over_frames_;
  Blob images_;  // The video once its frames are pooled, with each frame as a channel.
};
REGISTER_LAYER("Pooling", PoolingLayer);

}  // namespace
}  // namespace framework

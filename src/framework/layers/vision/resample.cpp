// Upsample, which repeats pixels or undoes max pooling, and Interp, which is bilinear.
#include "framework/layers/vision/resample.hpp"

#include <cmath>
#include <vector>

#include "framework/compute/copy.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

template <class Rule>
class ResampleLayer : public PortableLayer {
 protected:
  // The rule along axis 2 or 3.
  virtual Rule RuleFor(const Blobs& bottom, int axis) const = 0;

  Arity arity() const final { return {.min_bottoms = 1, .max_bottoms = 2, .min_tops = 1, .max_tops = 1}; }
  Traits traits() const override {
    return {.types = Types::kAny, .layouts = Layouts::kAny, .backward_reads = Reads::kNothing, .replayable = true};
  }
  bool HasGradient(int bottom) const final { return bottom == 0; }

  void Reshape(const Blobs& bottom, const Blobs& top) final {
    for (int i = 0; i < std::ssize(bottom); ++i) {
      if (bottom[i]->num_axes() != 4 || bottom[i]->count(2) == 0) Fail(Describe(bottom, i), " has to be N x C x H x W");
      CheckedSize(std::max(bottom[i]->height(), bottom[i]->width()));
    }
    rows_ = RuleFor(bottom, 2);
    columns_ = RuleFor(bottom, 3);
    top[0]->Reshape({bottom[0]->num(), bottom[0]->channels(), rows_.new_size, columns_.new_size});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Run(device, false, *bottom[0], *top[0]);
  }
  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    Run(device, true, *top[0], *bottom[0]);
  }

  int CheckedSize(std::int64_t size) const {
    constexpr std::int64_t kLongestSide = 1 << 24;
    if (size < 1 || size > kLongestSide) Fail("a side of ", size, " pixels is asked for; use 1 to ", kLongestSide);
    return static_cast<int>(size);
  }

 private:
  void Run(Device device, bool backward, const Blob& in, Blob& out) const {
    const Format format = out.format(device);
    const auto images = [&](const Blob& blob) {
      return Images{blob.num(), blob.channels(), static_cast<int>(blob.height()), static_cast<int>(blob.width()),
                    format.layout};
    };
    WithType(format.type, [&]<class T>() {
      Launch(device, images(out),
             ResampleMaps<T, Rule>{rows_, columns_, backward, images(in),
                                   backward ? in.diff<T>(device) : in.data<T>(device),
                                   backward ? out.mutable_diff<T>(device) : out.mutable_data<T>(device)});
    });
  }

  Rule rows_{};
  Rule columns_{};
};

class UpsampleLayer final : public ResampleLayer<NearestRule> {
  Traits traits() const override {
    return unpools() ? Traits{.backward_reads = Reads::kBottom, .replayable = true} : ResampleLayer::traits();
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const caffe::UpsampleParameter& p = fields();
    if (!(p.scale() >= 1 && p.scale() <= 0x1p24F && p.scale() == std::floor(p.scale()))) {
      FailField("upsample_param.scale", " is ", p.scale(), "; use a whole number, 1 or more");
    }
    if (p.has_scale_h() != p.has_scale_w() || (p.has_scale_h() && p.has_scale())) {
      FailField("upsample_param", " takes either scale, or both scale_h and scale_w");
    }
    if (p.has_upsample_h() != p.has_upsample_w())
      FailField("upsample_param", " needs both upsample_h and upsample_w, or neither");
  }

  NearestRule RuleFor(const Blobs& bottom, int axis) const override {
    if (unpools() && bottom[1]->shape() != bottom[0]->shape()) {
      Fail(Describe(bottom, 1), " has to be a Pooling layer's mask, in the shape of ", Describe(bottom, 0));
    }
    const caffe::UpsampleParameter& p = fields();
    const std::int64_t old_size = bottom[0]->shape(axis);
    if (p.has_upsample_h()) {
      const int size = CheckedSize(axis == 2 ? p.upsample_h() : p.upsample_w());
      return {old_size, size, size};
    }
    const std::int64_t scale = !p.has_scale_h() ? static_cast<std::int64_t>(p.scale())
                               : axis == 2      ? p.scale_h()
                                                : p.scale_w();
    return {1, scale, CheckedSize(old_size * scale - ((axis == 2 ? p.pad_out_h() : p.pad_out_w()) ? 1 : 0))};
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    if (!unpools()) return ResampleLayer::Forward(device, bottom, top);
    Fill(device, *top[0]->data_buffer(), 0);
    Launch(device, Planes(*bottom[0]),
           Unpool{bottom[1]->data(device), Guard(device, *top[0]), false, bottom[0]->data(device),
                  top[0]->mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    if (!unpools()) return ResampleLayer::Backward(device, top, propagate_down, bottom);
    Launch(device, Planes(*bottom[0]),
           Unpool{bottom[1]->data(device), Guard(device, *top[0]), true, top[0]->diff(device),
                  bottom[0]->mutable_diff(device)});
  }

  static Lines Planes(const Blob& blob) { return {{.outer = blob.count(0, 2), .channels = blob.count(2)}}; }
  IndexGuard Guard(Device device, const Blob& top) const {
    return context().Guard(device, *this, "mask index", top.count(2),
                           "make the top as large as what was pooled, with upsample_h and upsample_w");
  }
  bool unpools() const { return param().bottom_size() == 2; }
  const caffe::UpsampleParameter& fields() const { return param().upsample_param(); }
};
REGISTER_LAYER("Upsample", UpsampleLayer);

// A second bottom gives the top's height and width.
class InterpLayer final : public ResampleLayer<LinearRule> {
  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    const caffe::InterpParameter& p = fields();
    if (p.pad_beg() > 0 || p.pad_end() > 0) {
      FailField("interp_param.pad_beg", " is ", p.pad_beg(), " and pad_end is ", p.pad_end(),
                "; use 0 or less, to crop");
    }
    if (p.zoom_factor() < 1 || p.shrink_factor() < 1) {
      FailField("interp_param.zoom_factor", " is ", p.zoom_factor(), " and shrink_factor is ", p.shrink_factor(),
                "; use 1 or more");
    }
    if (bottom.size() == 1 && !has_factor() && !(p.has_height() && p.has_width())) {
      FailField("interp_param",
                " needs height and width, or zoom_factor or shrink_factor, unless there is a second bottom");
    }
  }

  LinearRule RuleFor(const Blobs& bottom, int axis) const override {
    const caffe::InterpParameter& p = fields();
    const std::int64_t old_size = bottom[0]->shape(axis) + p.pad_beg() + p.pad_end();
    if (old_size < 1) FailField("interp_param.pad_beg", " and pad_end leave nothing of ", Describe(bottom, 0));
    std::int64_t size = axis == 2 ? p.height() : p.width();
    if (has_factor()) size = (old_size - 1) / p.shrink_factor() * p.zoom_factor() + 1;
    if (bottom.size() == 2) size = bottom[1]->shape(axis);
    return LinearRule::Between(-p.pad_beg(), static_cast<int>(old_size), CheckedSize(size));
  }

  bool has_factor() const { return fields().has_zoom_factor() || fields().has_shrink_factor(); }
  const caffe::InterpParameter& fields() const { return param().interp_param(); }
};
REGISTER_LAYER("Interp", InterpLayer);

}  // namespace
}  // namespace framework

// Reorg3D and Reorg move blocks of cells into channels. DepthPooling takes maxima across channels.
#include <algorithm>

#include "framework/families/darknet/layers/rearranging_kernels.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::darknet {
namespace {

class ImageLayer : public PortableLayer {
  Arity arity() const final { return Arity::Exactly(1, 1); }

 protected:
  static constexpr std::int64_t kLargest = 1 << 24;

  Traits traits() const override {
    return {.types = Types::kAny, .layouts = Layouts::kAny, .backward_reads = Reads::kNothing, .replayable = true};
  }

  void RequireImages(const Blobs& bottom) const {
    if (bottom[0]->num_axes() == 4 && std::ranges::max(bottom[0]->shape()) <= kLargest) return;
    Fail(Describe(bottom, 0), " has to be images x channels x height x width, each at most ", kLargest);
  }

  static Images ImagesOf(const Blob& blob, Device device) {
    return {blob.num(), blob.channels(), static_cast<int>(blob.height()), static_cast<int>(blob.width()),
            blob.format(device).layout};
  }
};

class Reorg3DLayer : public ImageLayer {
  void Forward(Device device, const Blobs& bottom, const Blobs& top) final {
    const Images fine = FineImages(*bottom[0], device);
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, fine,
             MoveBlocks<T>{fine, stride(), true, bottom[0]->data<T>(device), top[0]->mutable_data<T>(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) final {
    const Images fine = FineImages(*bottom[0], device);
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, fine,
             MoveBlocks<T>{fine, stride(), false, top[0]->diff<T>(device), bottom[0]->mutable_diff<T>(device)});
    });
  }

  virtual Images FineImages(const Blob& bottom, Device device) const { return ImagesOf(bottom, device); }

 protected:
  void Reshape(const Blobs& bottom, const Blobs& top) override {
    RequireImages(bottom);
    const Blob& x = *bottom[0];
    const std::int64_t s = param().reorg_param().stride();
    if (s == 0 || s > std::min(x.height(), x.width()) || x.height() % s != 0 || x.width() % s != 0) {
      FailField("reorg_param.stride", " is ", s, "; it has to divide the height and width of ", Describe(bottom, 0));
    }
    top[0]->Reshape({x.num(), Count({x.channels(), s, s}), x.height() / s, x.width() / s});
  }

  int stride() const { return static_cast<int>(param().reorg_param().stride()); }
};
REGISTER_LAYER("Reorg3D", Reorg3DLayer);

// YOLOv2's, which mistakes its bottom for one with fewer channels and more cells. Its weights have learnt that order.
class ReorgLayer final : public Reorg3DLayer {
  Traits traits() const override {
    return {.types = Types::kAny, .backward_reads = Reads::kNothing, .replayable = true};
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    Reorg3DLayer::Reshape(bottom, top);
    const Blob& x = *bottom[0];
    if (x.channels() % Count({stride(), stride()}) != 0 || std::max(x.height(), x.width()) * stride() > kLargest) {
      FailField("reorg_param.stride", " is ", stride(), "; its square has to divide the channels of ",
                Describe(bottom, 0));
    }
  }

  Images FineImages(const Blob& bottom, Device /*device*/) const override {
    return {bottom.num(), bottom.channels() / stride() / stride(), static_cast<int>(bottom.height() * stride()),
            static_cast<int>(bottom.width() * stride())};
  }
};
REGISTER_LAYER("Reorg", ReorgLayer);

class DepthPoolingLayer final : public ImageLayer {
  void Reshape(const Blobs& bottom, const Blobs& top) override {
    RequireImages(bottom);
    const std::int64_t outputs = param().depth_pooling_param().num_output();
    if (outputs == 0 || outputs > bottom[0]->channels()) {
      FailField("depth_pooling_param.num_output", " is ", outputs, "; use from 1 to the channels of ",
                Describe(bottom, 0));
    }
    top[0]->Reshape({bottom[0]->num(), outputs, bottom[0]->height(), bottom[0]->width()});
    chosen_.Resize(top[0]->count());
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, ImagesOf(*top[0], device),
             DepthMaximum<T>{ImagesOf(*bottom[0], device), top[0]->channels(), bottom[0]->data<T>(device),
                             top[0]->mutable_data<T>(device), chosen_.Overwrite(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, ImagesOf(*bottom[0], device),
             DepthMaximumGradient<T>{ImagesOf(*top[0], device), top[0]->diff<T>(device), chosen_.Read(device),
                                     bottom[0]->mutable_diff<T>(device)});
    });
  }

  Array<int> chosen_;
};
REGISTER_LAYER("DepthPooling", DepthPoolingLayer);

}  // namespace
}  // namespace framework::darknet

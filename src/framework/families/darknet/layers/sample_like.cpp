// SampleLike brings its first bottom to the shape of its second, so that the two can be added. It takes the top-left
// cell of each block of a larger map, spreads the cells of a smaller one out with zeros between, and drops or adds
// channels.
#include "framework/families/darknet/layers/sample_like.hpp"

#include <algorithm>

#include "framework/families/darknet/layers/image_layer.hpp"

namespace framework::darknet {
namespace {

class SampleLikeLayer final : public ImageLayer {
  Arity arity() const override { return Arity::Exactly(2, 1); }
  bool HasGradient(int bottom) const override { return bottom == 0; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    RequireImages(bottom);
    const Blob& x = *bottom[0];
    const Blob& like = *bottom[1];
    if (x.num() != like.num() || x.count(2) == 0 || like.count(2) == 0 ||
        Step(x.height(), like.height()) != Step(x.width(), like.width()) ||
        Step(like.height(), x.height()) != Step(like.width(), x.width())) {
      Fail(Describe(bottom, 0), " and ", Describe(bottom, 1), " need the same batch, and one ratio for both sides");
    }
    top[0]->ReshapeLike(like);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      Sample(device, *bottom[0], *top[0], bottom[0]->data<T>(device), top[0]->mutable_data<T>(device));
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      Sample(device, *top[0], *bottom[0], top[0]->diff<T>(device), bottom[0]->mutable_diff<T>(device));
    });
  }

  static int Step(std::int64_t own, std::int64_t other) {
    return static_cast<int>(std::max<std::int64_t>(own / other, 1));
  }

  template <class T>
  static void Sample(Device device, const Blob& from, const Blob& to, const T* in, T* out) {
    Launch(device, ImagesOf(to, device),
           SampleCells<T>{ImagesOf(from, device), Step(from.width(), to.width()), Step(to.width(), from.width()), in,
                          out});
  }
};
REGISTER_LAYER("SampleLike", SampleLikeLayer);

}  // namespace
}  // namespace framework::darknet

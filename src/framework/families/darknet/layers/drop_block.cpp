// DropBlock zeroes a random square in some planes, and scales each image up to make up for that (Ghiasi et al., 2018,
// in Darknet's form). Its second bottom is the top of an ImageCounter. In TEST it copies its bottom.
#include "framework/families/darknet/layers/drop_block.hpp"

#include <algorithm>

#include "framework/compute/copy.hpp"
#include "framework/families/darknet/layers/image_layer.hpp"

namespace framework::darknet {
namespace {

class DropBlockLayer final : public ImageLayer {
  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const override {
    Traits traits = ImageLayer::traits();
    traits.formatted_bottoms = 1;
    return traits;
  }
  bool HasGradient(int bottom) const override { return bottom == 0; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    for (const auto& [name, value] :
         {std::pair{"probability", fields().probability()}, {"relative_size", fields().relative_size()}}) {
      if (!(value >= 0 && value <= 1)) FailField(Text("drop_block_param.", name), " is ", value, "; use 0 to 1");
    }
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    RequireImages(bottom);
    if (bottom[1]->count() != 1) Fail(Describe(bottom, 1), " has to be one count of images");
    top[0]->ReshapeLike(*bottom[0]);
    blocks_.Resize(bottom[0]->count(0, 2));
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    if (phase() == caffe::TEST) return CopyData(device, *bottom[0], *top[0]);
    const Images images = ImagesOf(*top[0], device);
    const float side = fields().has_relative_size()
                           ? fields().relative_size() * static_cast<float>(std::min(images.height, images.width))
                           : static_cast<float>(fields().size());
    Launch(device, Indices{images.num, 32 * images.channels},
           DrawBlocks{images, fields().probability(), side, static_cast<float>(fields().full_after()),
                      bottom[1]->data(device), seed(), context().pass_on(device), blocks_.Overwrite(device)});
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, images,
             ApplyBlocks<T>{images.channels, blocks_.Read(device), bottom[0]->data<T>(device),
                            top[0]->mutable_data<T>(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    if (phase() == caffe::TEST) return CopyDiff(device, *top[0], *bottom[0]);
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, ImagesOf(*top[0], device),
             ApplyBlocks<T>{top[0]->channels(), blocks_.Read(device), top[0]->diff<T>(device),
                            bottom[0]->mutable_diff<T>(device)});
    });
  }

  const caffe::DropBlockParameter& fields() const { return param().drop_block_param(); }

  Array<DroppedBlock> blocks_;
};
REGISTER_LAYER("DropBlock", DropBlockLayer);

}  // namespace
}  // namespace framework::darknet

// CentreCrop cuts the central window out of each image, and maps values from 0..1 to -1..1. In TRAIN it places, turns,
// mirrors and recolours the window at random. It has no gradient.
#include "framework/families/darknet/layers/centre_crop.hpp"

#include "framework/families/darknet/layers/image_layer.hpp"

namespace framework::darknet {
namespace {

class CentreCropLayer final : public ImageLayer {
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    for (const auto& [name, value] :
         {std::pair{"saturation", fields().saturation()}, {"exposure", fields().exposure()}}) {
      if (!(value > 0 && std::isfinite(value)))
        FailField(Text("centre_crop_param.", name), " is ", value, "; use more than 0");
    }
    if (!std::isfinite(fields().angle())) FailField("centre_crop_param.angle", " is not finite");
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    RequireImages(bottom);
    const Blob& x = *bottom[0];
    if (fields().height() == 0 || fields().height() > x.height() || fields().width() == 0 ||
        fields().width() > x.width()) {
      FailField("centre_crop_param", " has a window of ", fields().height(), " x ", fields().width(),
                "; it has to fit into ", Describe(bottom, 0));
    }
    top[0]->Reshape({x.num(), x.channels(), fields().height(), fields().width()});
    windows_.Resize(x.num());
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const Images from = ImagesOf(*bottom[0], device);
    const Images to = ImagesOf(*top[0], device);
    Launch(
        device, Indices{to.num},
        PlaceWindows{static_cast<float>(from.height - to.height), static_cast<float>(from.width - to.width),
                     phase() == caffe::TRAIN, seed(), context().pass_on(device), windows_.Overwrite(device),
                     fields().flip(), fields().angle(), fields().saturation(), fields().exposure(), fields().shift()});
    Launch(device, to,
           SampleWindows{from, to.width, !fields().noadjust(), windows_.Read(device), bottom[0]->data(device),
                         top[0]->mutable_data(device)});
  }

  const caffe::CentreCropParameter& fields() const { return param().centre_crop_param(); }

  Array<CropWindow> windows_;
};
REGISTER_LAYER("CentreCrop", CentreCropLayer);

}  // namespace
}  // namespace framework::darknet

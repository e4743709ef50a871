// DepthPooling takes maxima across channels. Channel g of the top is the maximum of the bottom's channels g, g +
// num_output, g + 2 num_output and so on, at each pixel.
#include "framework/families/darknet/layers/depth_pooling.hpp"

#include "framework/families/darknet/layers/image_layer.hpp"

namespace framework::darknet {
namespace {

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

// ImageLabelmapData is the data layer of HED, RCF and DSS. Its tops are images, and grey maps (N, 1, H, W).
#include "framework/layers/forks/segmentation/mask_layer.hpp"

namespace framework {
namespace {

class ImageLabelmapDataLayer final : public MaskLayer {
  Feed Open() override {
    using Fields = caffe::ImageDataParameter;
    const Fields& fields = param().image_data_param();
    MaskSource::Options options = OptionsOf("image_data_param", fields);
    options.labels = fields.map_values() == Fields::BINARY     ? MaskSource::Labels::kBinary
                     : fields.map_values() == Fields::FRACTION ? MaskSource::Labels::kFraction
                                                               : MaskSource::Labels::kGrey;
    return OpenImageData(std::move(options));
  }
};
REGISTER_LAYER("ImageLabelmapData", ImageLabelmapDataLayer);

}  // namespace
}  // namespace framework

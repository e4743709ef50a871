// ImageSegData is DeepLab's data layer. Its tops are images, labels (N, 1, H, W), and optionally each image's height
// and width without padding. Each image is scaled by one of `scale_factors`, padded to the crop's size, and cropped.
#include "framework/io/field_checker.hpp"
#include "framework/layers/forks/segmentation/mask_layer.hpp"

namespace framework {
namespace {

class ImageSegDataLayer final : public MaskLayer {
  Arity arity() const override { return {.max_bottoms = 0, .min_tops = 1, .max_tops = 3}; }

  Feed Open() override {
    using Fields = caffe::ImageDataParameter;
    const Fields& fields = param().image_data_param();
    MaskSource::Options options = OptionsOf("image_data_param", fields);
    options.labels = fields.label_type() == Fields::PIXEL   ? MaskSource::Labels::kClasses
                     : fields.label_type() == Fields::IMAGE ? MaskSource::Labels::kOneClass
                                                            : MaskSource::Labels::kNone;
    options.padding_label = fields.ignore_label();
    for (const float scale : param().transform_param().scale_factors()) {
      FieldChecker(origin()).Positive("transform_param.scale_factors", scale);
      options.scales.push_back(scale);
    }
    return OpenImageData(std::move(options));
  }
};
REGISTER_LAYER("ImageSegData", ImageSegDataLayer);

}  // namespace
}  // namespace framework

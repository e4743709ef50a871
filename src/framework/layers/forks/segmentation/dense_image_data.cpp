// DenseImageData is the data layer of SegNet and ENet. Its tops are images, and their masks (N, 1, H, W).
#include "framework/io/field_checker.hpp"
#include "framework/layers/forks/segmentation/mask_layer.hpp"

namespace framework {
namespace {

class DenseImageDataLayer final : public MaskLayer {
  static constexpr char kMessage[] = "dense_image_data_param";
  static constexpr float kLargestDivisor = 1 << 10;

  Feed Open() override {
    const caffe::DenseImageDataParameter& fields = param().dense_image_data_param();
    const std::int64_t batch_size = BatchSizeField(*this, kMessage, fields.batch_size());
    const FieldChecker check(origin().Field(kMessage), kMessage);
    check.Range("label_divide_factor", static_cast<float>(fields.label_divide_factor()), 1, kLargestDivisor);
    if ((fields.crop_height() == 0) != (fields.crop_width() == 0))
      check.Fail("crop_height", " and crop_width go together; set both, or neither");
    MaskSource::Options options = OptionsOf(kMessage, fields);
    options.mask_divisor = static_cast<int>(fields.label_divide_factor());

    RefuseTransformFields(*this, {"random_resized_crop"});
    // The layer's own crop and mirror are random in both phases.
    caffe::TransformationParameter settings = param().transform_param();
    if (fields.mirror()) settings.set_mirror(true);
    if (fields.has_mean_file()) settings.set_mean_file(fields.mean_file());
    if (fields.crop_height() > 0) {
      RefuseTransformFields(*this, {"crop_size", "crop_h", "crop_w"});
      settings.set_crop_h(fields.crop_height());
      settings.set_crop_w(fields.crop_width());
    }
    Transform transform(settings, origin().Field("transform_param"), fields.crop_height() > 0 ? caffe::TRAIN : phase(),
                        seed());
    return {std::make_unique<MaskSource>(std::move(options), std::move(transform)), batch_size};
  }
};
REGISTER_LAYER("DenseImageData", DenseImageDataLayer);

}  // namespace
}  // namespace framework

// VideoData is the data layer of temporal segment networks. video_source.hpp says what it serves.
#include <memory>
#include <utility>

#include "framework/io/field_checker.hpp"
#include "framework/layers/data/fields.hpp"
#include "framework/layers/data/prefetching_layer.hpp"
#include "framework/layers/forks/video/video_source.hpp"

namespace framework {
namespace {

class VideoDataLayer final : public PrefetchingLayer {
  static constexpr char kMessage[] = "video_data_param";
  static constexpr float kMostFrames = 1 << 10;

  Arity arity() const override { return Arity::Exactly(0, 2); }

  Feed Open() override {
    if (fields().has_video_type() || fields().has_video_file() || fields().has_device_id() ||
        fields().has_skip_frames()) {
      Fail("SSD's layer for a camera or a film is not supported; give the film to `caffe detect` with a deploy net");
    }
    const std::int64_t batch_size = BatchSizeField(*this, kMessage, fields().batch_size());
    CheckNewSizeFields(*this, kMessage, fields().new_height(), fields().new_width());
    const FieldChecker check(origin().Field(kMessage), kMessage);
    check.Range("num_segments", static_cast<float>(fields().num_segments()), 1, kMostFrames);
    check.Range("new_length", static_cast<float>(fields().new_length()), 1, kMostFrames);
    Transform transform(TransformFields(), origin().Field("transform_param"), phase(), seed());
    CheckCropping(transform);
    VideoSource::Options options{
        .list = SourceField(*this, kMessage, fields().source(), "a text file that lists the videos"),
        .fields = fields(),
        .cropping = param().transform_param(),
        .pattern = Pattern(),
        .is_training = phase() == caffe::TRAIN,
        .seed = seed()};
    return {std::make_unique<VideoSource>(std::move(options), std::move(transform)), batch_size};
  }

  // The mean and the deviation of one frame serve all of them.
  caffe::TransformationParameter TransformFields() const {
    RefuseTransformFields(*this, {"resize_param", "noise_param", "distort_param", "expand_param", "emit_constraint",
                                  "force_color", "force_gray", "random_resized_crop", "color_jitter"});
    caffe::TransformationParameter transform = param().transform_param();
    const int per_frame = is_flow() ? 2 : fields().grayscale() ? 1 : 3;
    const auto channels = static_cast<int>(fields().num_segments() * fields().new_length()) * per_frame;
    for (auto* values : {transform.mutable_mean_value(), transform.mutable_std_value()}) {
      const int stated = values->size();
      for (int i = stated; stated > 1 && channels % stated == 0 && i < channels; ++i)
        values->Add(float{values->Get(i - stated)});
    }
    return transform;
  }

  void CheckCropping(const Transform& transform) const {
    const caffe::TransformationParameter& p = param().transform_param();
    const FieldChecker check(origin().Field("transform_param"), "transform_param");
    if ((p.multi_scale() || p.fix_crop()) && !transform.crops())
      check.Fail("crop_size", " is missing; multi_scale and fix_crop need it");
    check.Range("max_distort", static_cast<float>(p.max_distort()), 0);
    for (const float ratio : p.scale_ratios()) check.Range("scale_ratios", ratio, 0.01F, 1);
  }

  FramePattern Pattern() const {
    const char* usual = is_flow() ? "flow_%c_%04d.jpg" : "image_%04d.jpg";
    try {
      return {fields().name_pattern().empty() ? usual : fields().name_pattern(), is_flow()};
    } catch (const Error& error) {
      FailField("video_data_param.name_pattern", ' ', error.message());
    }
  }

  const caffe::VideoDataParameter& fields() const { return param().video_data_param(); }
  bool is_flow() const { return fields().modality() == caffe::VideoDataParameter::FLOW; }
};
REGISTER_LAYER("VideoData", VideoDataLayer);

}  // namespace
}  // namespace framework

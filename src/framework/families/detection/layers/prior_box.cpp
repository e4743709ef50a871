// PriorBox generates SSD's default boxes, the priors, for each cell of a feature map. It uses only the shapes of its
// bottoms, which are the feature map and the images. The top is (1, 2, 4 P): the corners of the P priors in fractions
// of the image, and then their variances.
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "framework/families/detection/layers/fields.hpp"
#include "framework/families/detection/layers/priors.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::detection {
namespace {

using Size = LayOutPriors::Size;
using Prior = LayOutPriors::Prior;

class PriorBoxLayer final : public PortableLayer {
  Arity arity() const override { return {.min_bottoms = 1, .max_bottoms = 2, .min_tops = 1, .max_tops = 1}; }
  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .formatted_bottoms = 1,
            .formatted_tops = 0,
            .backward_reads = Reads::kNothing,
            .replayable = true};
  }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    const std::vector<Prior> priors = fields().face_boxes() ? FacePriors() : PriorsInCell();
    priors_.Resize(std::ssize(priors));
    std::ranges::copy(priors, priors_.Overwrite(Device::kCpu));
    image_ = StatedSize("img_size", "img_h", "img_w");
    step_ = StatedSize("step", "step_h", "step_w");
    if (!image_ && bottom.size() < 2) Fail("it needs the images as a second bottom, or prior_box_param.img_size");
    FieldChecker(origin()).Range("prior_box_param.offset", fields().offset());
    if (const int count = fields().variance_size(); count > 1 && count != 4) {
      FailField("prior_box_param.variance", " is given ", count, " times; give four, or one for all");
    }
    for (const float variance : fields().variance()) {
      FieldChecker(origin()).Positive("prior_box_param.variance", variance);
    }
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    for (int i = 0; i < (image_ ? 1 : 2); ++i) {
      if (bottom[i]->num_axes() != 4 || bottom[i]->count(2) == 0) Fail(Describe(bottom, i), " has to be N x C x H x W");
    }
    top[0]->Reshape({1, 2, Count({4, bottom[0]->count(2), priors_.size()})});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const Size map = SizeOf(*bottom[0]);
    const Size image = image_ ? *image_ : SizeOf(*bottom[1]);
    const auto& variances = fields().variance();
    const std::int64_t count = top[0]->count() / 8;
    Launch(device, Indices{count, 8},
           LayOutPriors{.priors = priors_.Read(device),
                        .per_cell = priors_.size(),
                        .columns = bottom[0]->width(),
                        .count = count,
                        .image = image,
                        .step = step_.value_or(Size{image.width / map.width, image.height / map.height}),
                        .clip = fields().clip(),
                        .variance = MakeLanes<4>(
                            [&](int k) { return variances.empty() ? 0.1F : variances[k % variances.size()]; }),
                        .out = top[0]->mutable_data(device)});
  }

  static Size SizeOf(const Blob& blob) { return {static_cast<float>(blob.width()), static_cast<float>(blob.height())}; }

  // Returns the distinct aspect ratios other than 1, and with `flip` their reciprocals.
  std::vector<float> Ratios() const {
    std::vector<float> ratios = {1};
    for (const float ratio : fields().aspect_ratio()) {
      FieldChecker(origin()).Positive("prior_box_param.aspect_ratio", ratio);
      if (std::ranges::any_of(ratios, [&](float known) { return std::abs(known - ratio) < 1e-6F; })) continue;
      ratios.push_back(ratio);
      if (fields().flip()) ratios.push_back(1 / ratio);
    }
    return {ratios.begin() + 1, ratios.end()};
  }

  // Returns the sizes of one cell's priors. Trained models depend on min_size and max_size being truncated to integers.
  std::vector<Size> SizesInCell() const {
    const auto& min_sizes = fields().min_size();
    const auto& max_sizes = fields().max_size();
    if (min_sizes.empty()) FailField("prior_box_param.min_size", " is missing; give the side of the smallest box");
    if (!max_sizes.empty() && max_sizes.size() != min_sizes.size()) {
      FailField("prior_box_param.max_size", " has ", max_sizes.size(), " entries, and min_size has ", min_sizes.size(),
                "; give one for each, or none");
    }
    const std::vector<float> ratios = Ratios();
    std::vector<Size> sizes;
    for (int i = 0; i < min_sizes.size(); ++i) {
      FieldChecker(origin()).Range("prior_box_param.min_size", min_sizes[i], 1);
      const float side = std::trunc(min_sizes[i]);
      sizes.push_back({side, side});
      if (!max_sizes.empty()) {
        if (!(max_sizes[i] > min_sizes[i] && std::isfinite(max_sizes[i]))) {
          FailField("prior_box_param.max_size", " is ", max_sizes[i], "; use more than its min_size, ", min_sizes[i]);
        }
        const float between = std::sqrt(side * std::trunc(max_sizes[i]));
        sizes.push_back({between, between});
      }
      for (const float ratio : ratios) sizes.push_back({side * std::sqrt(ratio), side / std::sqrt(ratio)});
    }
    return sizes;
  }

  // Returns each size at each of the offsets.
  std::vector<Prior> PriorsInCell() const {
    const caffe::PriorBoxParameter& p = fields();
    if (p.offset_h_size() != p.offset_w_size() ||
        (!p.offset_h().empty() && (p.has_offset() || p.denser_prior_boxes()))) {
      FailField("prior_box_param.offset_h",
                " needs an offset_w for each entry, and neither offset nor denser_prior_boxes");
    }
    std::vector<Size> offsets;
    for (int i = 0; i < p.offset_h_size(); ++i) {
      FieldChecker(origin()).Range("prior_box_param.offset_h", p.offset_h(i));
      FieldChecker(origin()).Range("prior_box_param.offset_w", p.offset_w(i));
      offsets.push_back({p.offset_w(i), p.offset_h(i)});
    }
    if (offsets.empty()) offsets.push_back({p.offset(), p.offset()});
    if (p.denser_prior_boxes()) offsets.push_back({p.offset(), 1});
    std::vector<Prior> priors;
    for (const Size& size : SizesInCell()) {
      for (const Size& offset : offsets) priors.push_back({size, offset, {}});
    }
    return priors;
  }

  // FaceBoxes repeats its small squares on a grid, so that all sizes are equally dense (Zhang et al., 2017).
  std::vector<Prior> FacePriors() const {
    const caffe::PriorBoxParameter& p = fields();
    if (!p.max_size().empty() || !p.aspect_ratio().empty() || !p.offset_h().empty() || p.denser_prior_boxes()) {
      FailField("prior_box_param.face_boxes", " has only the squares of min_size; remove the other sizes and offsets");
    }
    std::vector<Prior> priors;
    for (const Size& size : SizesInCell()) {
      const int repeats = size.width == 32 ? 4 : size.width == 64 ? 2 : 1;
      const int middle = repeats / 2;
      const auto shift = [&](int index) { return static_cast<float>(index - middle) * size.width / 4; };
      for (int i = 0; i < repeats * repeats; ++i) {
        priors.push_back(
            {{size.width - 1, size.height - 1}, {p.offset(), p.offset()}, {shift(i % repeats), shift(i / repeats)}});
      }
    }
    return priors;
  }

  // Reads a size from one field for both axes, or from a pair of fields. Returns nothing if neither is set.
  std::optional<Size> StatedSize(const char* both, const char* height, const char* width) const {
    const std::optional<float> side = Stated(both);
    const std::optional<float> rows = Stated(height);
    const std::optional<float> columns = Stated(width);
    if (rows.has_value() != columns.has_value() || (side && rows)) {
      FailField("prior_box_param", " takes either ", both, ", or both ", height, " and ", width);
    }
    if (side) return Size{*side, *side};
    return rows ? std::optional(Size{*columns, *rows}) : std::nullopt;
  }

  std::optional<float> Stated(const char* name) const {
    const auto* field = caffe::PriorBoxParameter::descriptor()->FindFieldByName(name);
    const auto& reflection = *caffe::PriorBoxParameter::GetReflection();
    if (!reflection.HasField(fields(), field)) return std::nullopt;
    const float value = field->type() == google::protobuf::FieldDescriptor::TYPE_FLOAT
                            ? reflection.GetFloat(fields(), field)
                            : static_cast<float>(reflection.GetUInt32(fields(), field));
    FieldChecker(origin()).Positive(Text("prior_box_param.", name), value);
    return value;
  }

  const caffe::PriorBoxParameter& fields() const { return param().prior_box_param(); }

  Array<Prior> priors_;
  std::optional<Size> image_;
  std::optional<Size> step_;
};
REGISTER_LAYER("PriorBox", PriorBoxLayer);

}  // namespace
}  // namespace framework::detection

#include "framework/layers/data/pairing.hpp"

#include <algorithm>

#include "framework/core/units.hpp"

namespace framework {
namespace {

struct Order {
  explicit Order(const caffe::LayerParameter& param)
      : shuffle(param.data_param().shuffle() || param.image_data_param().shuffle() ||
                param.hdf5_data_param().shuffle()),
        rand_skip(std::max(param.data_param().rand_skip(), param.image_data_param().rand_skip())) {}

  bool shuffle;
  std::uint32_t rand_skip;
};

ImageSize CropOf(const Layer& layer) {
  return CropOf(layer.param().transform_param(),
                FieldChecker(layer.origin().Field("transform_param"), "transform_param"));
}

template <class... Parts>
[[noreturn]] void FailToPair(const Layer& layer, const SourceUse& use, const Parts&... parts) {
  layer.Fail("it serves the targets for layer \"", use.partner->name(), "\", but ", parts...);
}

void RequireSameOrder(const Layer& layer, const SourceUse& use) {
  const Order own(layer.param());
  const Order other(use.partner->param());
  if (own.shuffle != other.shuffle || own.rand_skip != other.rand_skip) {
    FailToPair(layer, use, "the two differ in shuffle or rand_skip, which would split the pairs; set both alike");
  }
  if (own.shuffle && (layer.param().has_hdf5_data_param() || use.partner->param().has_hdf5_data_param())) {
    FailToPair(layer, use, "HDF5 rows shuffle in an order of their own; keep both in one file, or shuffle beforehand");
  }
}

void RequireSamePlace(const Layer& layer, const SourceUse& use, const Served& targets, const Served& inputs) {
  const bool inputs_are_cropped =
      inputs.first_top != inputs.uncropped || use.partner->param().transform_param().has_random_resized_crop();
  if (targets.uncropped.empty()) {
    const bool move =
        use.partner->param().transform_param().mirror() || (inputs_are_cropped && layer.phase() == caffe::TRAIN);
    if (move &&
        (HaveOneSize(targets.first_top, inputs.first_top) || HaveOneSize(targets.first_top, inputs.uncropped))) {
      FailToPair(layer, use, "it cannot crop or mirror them as that layer does; read them with ImageData or Data");
    }
    return;
  }
  // Crops in the centre stay aligned if each layer states its own.
  const bool is_centred = layer.phase() == caffe::TEST && CropOf(layer).height > 0;
  if (targets.first_top != targets.uncropped && !is_centred && !HaveOneSize(targets.uncropped, inputs.uncropped)) {
    FailToPair(layer, use, "its images are ", ToString(targets.uncropped), " and those are ",
               ToString(inputs.uncropped),
               ", so their crops would not match; give them one size, or crop them beforehand");
  }
}

}  // namespace

bool DecodesClasses(const Layer& layer, const SourceUse& use) {
  const caffe::TransformationParameter& transform = layer.param().transform_param();
  return HoldsMasks(use) && transform.scale() == 1 && transform.mean_value_size() <= 1 && !transform.has_mean_file() &&
         transform.std_value().empty();
}

bool HaveOneSize(const Shape& one, const Shape& other) {
  return one.size() >= 2 && other.size() >= 2 && std::equal(one.end() - 2, one.end(), other.end() - 2);
}

void RequirePairs(const Layer& layer, const SourceUse& use, const Served& targets, const Served& inputs) {
  if (targets.items == 1) return;  // A constant, such as an infogain matrix, goes with every input.
  RequireSameOrder(layer, use);
  if (targets.batch_size == inputs.batch_size && targets.items != inputs.items) {
    FailToPair(layer, use, "it has ", Plural(targets.items, "item"), " and that layer has ", inputs.items,
               ", which would split the pairs; give each input one target");
  }
  if (use.tops[0].is_target && !inputs.uncropped.empty()) RequireSamePlace(layer, use, targets, inputs);
}

void FollowPartner(const Layer& layer, const SourceUse& use, Transform& transform) {
  if (use.partner == nullptr || !use.tops[0].is_target) return;
  const caffe::TransformationParameter& other = use.partner->param().transform_param();
  if (layer.param().transform_param().mirror() && !other.mirror()) {
    FailToPair(layer, use, "only the targets have mirror; set it in both layers, or in neither");
  }
  const ImageSize crop = CropOf(*use.partner);
  const bool differs = transform.crop().height != crop.height || transform.crop().width != crop.width;
  if (transform.crops() && differs && layer.phase() == caffe::TRAIN) {
    FailToPair(layer, use, "another crop_size would put its crops elsewhere; use the same, and then a Crop layer");
  }
  transform.Follow(transform.crops() ? transform.crop() : crop, other.mirror());
  if (other.has_random_resized_crop()) {
    transform.FollowRegions(other.random_resized_crop(),
                            HoldsMasks(use) ? Interpolation::kNearest : Interpolation::kLinear);
  } else if (layer.param().transform_param().has_random_resized_crop()) {
    FailToPair(layer, use, "only the targets have random_resized_crop; set it in the layer of the inputs");
  }
}

}  // namespace framework

#include "framework/layers/data/pairing.hpp"

#include <algorithm>

namespace framework {
namespace {

struct Order {
  explicit Order(const caffe::LayerParameter& param)
      : shuffle(param.image_data_param().shuffle() || param.hdf5_data_param().shuffle()),
        rand_skip(std::max(param.data_param().rand_skip(), param.image_data_param().rand_skip())) {}

  bool shuffle;
  std::uint32_t rand_skip;
};

template <class... Parts>
[[noreturn]] void FailToPair(const Layer& layer, const SourceUse& use, const Parts&... parts) {
  layer.Fail("it serves the targets for layer \"", use.partner->name(), "\", but ", parts...);
}

}  // namespace

bool DecodesClasses(const Layer& layer, const SourceUse& use) {
  const caffe::TransformationParameter& transform = layer.param().transform_param();
  return HoldsMasks(use) && transform.scale() == 1 && transform.mean_value().empty() && !transform.has_mean_file();
}

void RequireSameOrder(const Layer& layer, const SourceUse& use) {
  if (use.partner == nullptr) return;
  const Order own(layer.param());
  const Order other(use.partner->param());
  if (own.shuffle != other.shuffle || own.rand_skip != other.rand_skip) {
    FailToPair(layer, use, "the two differ in shuffle or rand_skip, which would split the pairs; set both alike");
  }
  if (own.shuffle && (layer.param().has_hdf5_data_param() || use.partner->param().has_hdf5_data_param())) {
    FailToPair(layer, use, "HDF5 rows shuffle in an order of their own; keep both in one file, or shuffle beforehand");
  }
}

void FollowPartner(const Layer& layer, const SourceUse& use, Transform& transform) {
  if (use.partner == nullptr || !use.tops[0].is_target) return;
  const caffe::TransformationParameter& other = use.partner->param().transform_param();
  if (layer.param().transform_param().mirror() && !other.mirror()) {
    FailToPair(layer, use, "only the targets have mirror; set it in both layers, or in neither");
  }
  const ImageSize crop = CropOf(other, FieldChecker(use.partner->origin().Field("transform_param"), "transform_param"));
  const bool differs = transform.crop().height != crop.height || transform.crop().width != crop.width;
  if (transform.crops() && differs && layer.phase() == caffe::TRAIN) {
    FailToPair(layer, use, "another crop_size would put its crops elsewhere; use the same, and then a Crop layer");
  }
  transform.Follow(transform.crops() ? transform.crop() : crop, other.mirror());
}

}  // namespace framework

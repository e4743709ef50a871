// The base of the data layers that serve images and their masks from a list of pairs.
#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "framework/data/mask_source.hpp"
#include "framework/io/files.hpp"
#include "framework/layers/data/fields.hpp"
#include "framework/layers/data/prefetching_layer.hpp"

namespace framework {

class MaskLayer : public PrefetchingLayer {
 protected:
  Arity arity() const override { return Arity::Exactly(0, 2); }

  // Reads the fields that image_data_param and dense_image_data_param have in common. `message` is the name of either.
  template <class Fields>
  MaskSource::Options OptionsOf(std::string_view message, const Fields& fields) const {
    CheckNewSizeFields(*this, message, fields.new_height(), fields.new_width());
    RefuseTransformFields(
        *this, {"resize_param", "distort_param", "expand_param", "emit_constraint", "force_color", "force_gray"});
    return {.list = SourceField(*this, message, fields.source(), "a text file that lists images and their masks"),
            .root_folder = ResolvePath(fields.root_folder(), origin().file()),
            .colour = fields.is_color() ? Colour::kBgr : Colour::kGrey,
            .size = {static_cast<int>(fields.new_height()), static_cast<int>(fields.new_width())},
            .order = {.shuffle = fields.shuffle(), .rand_skip = fields.rand_skip(), .seed = seed()}};
  }

  // Opens the data of a layer that has an image_data_param, once `options` has its own settings too.
  Feed OpenImageData(MaskSource::Options options) const {
    RefuseMisplacedTransformFields(*this, param().image_data_param());
    const std::int64_t batch_size = BatchSizeField(*this, "image_data_param", param().image_data_param().batch_size());
    RefuseTransformFields(*this, {"random_resized_crop"});
    Transform transform(param().transform_param(), origin().Field("transform_param"), phase(), seed());
    return {std::make_unique<MaskSource>(std::move(options), std::move(transform)), batch_size};
  }
};

}  // namespace framework

// AnnotatedData serves the images and boxes of a database that convert_annoset made, with SSD's augmentation. Its tops
// are the images (N, C, H, W), and optionally the ground truth, (1, 1, boxes, 8).
#include <utility>

#include "framework/families/detection/data/annotated_source.hpp"
#include "framework/layers/data/fields.hpp"
#include "framework/layers/data/prefetching_layer.hpp"

namespace framework::detection {
namespace {

class AnnotatedDataLayer final : public PrefetchingLayer {
  Arity arity() const override { return {.max_bottoms = 0, .min_tops = 1, .max_tops = 2}; }

  Feed Open() override {
    const std::int64_t batch_size = BatchSizeField(*this, "data_param", param().data_param().batch_size());
    Transform transform = TransformOf(*this, use(), /*is_for_boxes=*/true);
    if (batch_size > 1 && transform.resizing() && transform.resizing()->follows_image()) {
      FailField("data_param.batch_size", " is ", batch_size,
                ", but FIT_SMALL_SIZE gives each image its own size; use 1");
    }
    return {std::make_unique<AnnotatedSource>(RecordsOf(*this), ColourOfEncoded(*this), std::move(transform), param(),
                                              FieldChecker(origin()), seed()),
            batch_size};
  }
};

REGISTER_LAYER("AnnotatedData", AnnotatedDataLayer);

}  // namespace
}  // namespace framework::detection

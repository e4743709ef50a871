// Reshape replaces a range of axes by the sizes in `shape`, without moving any element. A size of 0 copies the bottom's
// size, and a size of -1 is inferred from the number of elements.
#include <algorithm>

#include "framework/layers/shape/reshaping_layer.hpp"

namespace framework {
namespace {

std::int64_t CountWithoutEmptyAxes(Shape shape) {
  std::erase(shape, 0);
  return Count(shape);
}

class ReshapeLayer final : public ReshapingLayer {
  static constexpr std::int64_t kCopied = 0;
  static constexpr std::int64_t kInferred = -1;

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const auto& sizes = fields().shape().dim();
    for (const std::int64_t size : sizes) {
      if (size >= kInferred) continue;
      FailField("reshape_param.shape", " has a dim of ", size, "; use a size, 0 to copy one, or -1 to infer one");
    }
    if (std::ranges::count(sizes, kInferred) > 1) {
      FailField("reshape_param.shape", " has a dim of -1 more than once; only one size can be inferred");
    }
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& x = *bottom[0];
    const int first = fields().axis() < 0 ? fields().axis() + x.num_axes() + 1 : fields().axis();
    if (first < 0 || first > x.num_axes()) {
      FailField("reshape_param.axis", " is ", fields().axis(), ", but ", Describe(bottom, 0), " has no such position");
    }
    const int replaced = fields().num_axes() == -1 ? x.num_axes() - first : fields().num_axes();
    if (replaced < 0 || replaced > x.num_axes() - first) {
      FailField("reshape_param.num_axes", " is ", replaced, ", but ", Describe(bottom, 0), " has ",
                x.num_axes() - first, " from axis ", first, " on; use -1 for all of them");
    }

    const Shape wanted = ReplaceAxes(x.shape(), first, first + replaced, StatedSizes(bottom, first));
    const Shape shape = Inferred(wanted, x);
    if (Count(shape) != x.count()) {
      FailField("reshape_param.shape", " asks for ", ToString(wanted), ", which does not fit the ", x.count(),
                " elements of ", Describe(bottom, 0));
    }
    top[0]->Reshape(shape);
  }

  // Returns the sizes in `shape`, with each 0 replaced by the bottom's size.
  Shape StatedSizes(const Blobs& bottom, int first) const {
    Shape sizes(fields().shape().dim().begin(), fields().shape().dim().end());
    for (int i = 0; i < std::ssize(sizes); ++i) {
      if (sizes[i] != kCopied) continue;
      if (first + i >= bottom[0]->num_axes()) {
        FailField("reshape_param.shape", " has a dim of 0 to copy axis ", first + i, ", but ", Describe(bottom, 0),
                  " has no such axis");
      }
      sizes[i] = bottom[0]->shape(first + i);
    }
    return sizes;
  }

  // Replaces a size of -1. An empty batch, such as a Filter may leave, gets the size that any other batch would.
  static Shape Inferred(Shape shape, const Blob& bottom) {
    const auto unknown = std::ranges::find(shape, kInferred);
    if (unknown == shape.end()) return shape;
    *unknown = 1;
    const std::int64_t known = Count(shape);
    *unknown =
        known > 0 ? bottom.count() / known : CountWithoutEmptyAxes(bottom.shape()) / CountWithoutEmptyAxes(shape);
    return shape;
  }

  const caffe::ReshapeParameter& fields() const { return param().reshape_param(); }
};
REGISTER_LAYER("Reshape", ReshapeLayer);

}  // namespace
}  // namespace framework

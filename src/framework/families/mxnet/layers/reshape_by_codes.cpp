// ReshapeByCodes is MXNet's Reshape. Each code gives sizes of the top, and uses up an axis of the bottom unless said
// otherwise. A positive code is a size, 0 copies the axis, and -1 is inferred. -2 copies all the remaining axes, -3
// merges two, and -4 splits one into the next two codes, of which one may be -1.
#include <algorithm>
#include <deque>

#include "framework/layers/shape/reshaping_layer.hpp"

namespace framework::mxnet {
namespace {

enum Code : std::int8_t { kSplit = -4, kMerge, kRest, kInfer, kCopy };

class ReshapeByCodesLayer final : public ReshapingLayer {
  using Queue = std::deque<std::int64_t>;

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    Queue codes(fields().code().begin(), fields().code().end());
    Queue axes(bottom[0]->shape().begin(), bottom[0]->shape().end());
    if (fields().reverse()) {
      std::ranges::reverse(codes);
      std::ranges::reverse(axes);
    }
    Shape shape;
    while (!codes.empty()) Apply(bottom, codes, axes, shape);
    if (fields().reverse()) std::ranges::reverse(shape);
    top[0]->Reshape(Inferred(bottom, shape, bottom[0]->count()));
  }

  void Apply(const Blobs& bottom, Queue& codes, Queue& axes, Shape& shape) const {
    const auto take = [&](Queue& queue) {
      if (queue.empty()) Refuse(bottom);
      const std::int64_t first = queue.front();
      queue.pop_front();
      return first;
    };
    switch (const std::int64_t code = take(codes)) {
      case kCopy:
        return shape.push_back(take(axes));
      case kRest:
        shape.insert(shape.end(), axes.begin(), axes.end());
        return axes.clear();
      case kMerge:
        return shape.push_back(Count({take(axes), take(axes)}));
      case kSplit:
        for (const std::int64_t size : Inferred(bottom, {take(codes), take(codes)}, take(axes))) shape.push_back(size);
        return;
      default:
        shape.push_back(code);
        if (!axes.empty()) axes.pop_front();
    }
  }

  // Replaces a size of -1, so that the sizes multiply to `count`.
  Shape Inferred(const Blobs& bottom, Shape sizes, std::int64_t count) const {
    const auto unknown = std::ranges::find(sizes, std::int64_t{kInfer});
    if (unknown != sizes.end()) *unknown = 1;
    if (std::ranges::any_of(sizes, [](std::int64_t size) { return size < 0; })) Refuse(bottom);
    if (unknown != sizes.end()) *unknown = count / std::max<std::int64_t>(Count(sizes), 1);
    if (Count(sizes) != count) Refuse(bottom);
    return sizes;
  }

  [[noreturn]] void Refuse(const Blobs& bottom) const {
    FailField("reshape_by_codes_param.code", " is ", ToString(Shape(fields().code().begin(), fields().code().end())),
              ", which does not fit ", Describe(bottom, 0));
  }

  const caffe::ReshapeByCodesParameter& fields() const { return param().reshape_by_codes_param(); }
};
REGISTER_LAYER("ReshapeByCodes", ReshapeByCodesLayer);

}  // namespace
}  // namespace framework::mxnet

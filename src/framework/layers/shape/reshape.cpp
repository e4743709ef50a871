// Reshape and Flatten: the same elements under another shape. In a planned net they share the bottom's storage.
#include <algorithm>

#include "framework/compute/copy.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

// The shape with other sizes in place of its axes from `first` up to `end`.
Shape Replaced(const Shape& shape, int first, int end, const Shape& sizes) {
  Shape result(shape.begin(), shape.begin() + first);
  result.insert(result.end(), sizes.begin(), sizes.end());
  result.insert(result.end(), shape.begin() + end, shape.end());
  return result;
}

std::int64_t CountWithoutEmptyAxes(Shape shape) {
  std::erase(shape, 0);
  return Count(shape);
}

class SameElementsLayer : public PortableLayer {
  Arity arity() const final { return Arity::Exactly(1, 1); }
  Traits traits() const final {
    return {.types = Types::kAny, .backward_reads = Reads::kNothing, .tops_alias_bottom = true, .replayable = true};
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) final { CopyData(device, *bottom[0], *top[0]); }
  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) final {
    CopyDiff(device, *top[0], *bottom[0]);
  }
};

class FlattenLayer final : public SameElementsLayer {
  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const caffe::FlattenParameter& p = param().flatten_param();
    const int first = Axis("flatten_param.axis", p.axis(), *bottom[0]);
    const int end = Axis("flatten_param.end_axis", p.end_axis(), *bottom[0]) + 1;
    if (end < first) FailField("flatten_param.end_axis", " is ", p.end_axis(), ", which comes before axis ", first);
    top[0]->Reshape(Replaced(bottom[0]->shape(), first, end, {bottom[0]->count(first, end)}));
  }
};
REGISTER_LAYER("Flatten", FlattenLayer);

class ReshapeLayer final : public SameElementsLayer {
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

    const Shape wanted = Replaced(x.shape(), first, first + replaced, StatedSizes(bottom, first));
    const Shape shape = Inferred(wanted, x);
    if (Count(shape) != x.count()) {
      FailField("reshape_param.shape", " asks for ", ToString(wanted), ", which does not fit the ", x.count(),
                " elements of ", Describe(bottom, 0));
    }
    top[0]->Reshape(shape);
  }

  // With the zeros replaced by the bottom's sizes.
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

  // An empty batch, such as a Filter may leave, gets the size that any other batch would.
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

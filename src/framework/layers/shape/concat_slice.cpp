// Concat joins its bottoms along one axis, and Slice cuts its bottom up: what one does forward, the other does
// backward.
#include <algorithm>
#include <string>

#include "framework/compute/joiner.hpp"
#include "framework/core/units.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/kit/role.hpp"

namespace framework {
namespace {

class JoiningLayer : public PortableLayer {
  // Converting a format costs a launch for each blob. With many parts it is the whole that should be converted.
  static constexpr int kMostFormattedParts = 64;

  Traits traits() const final {
    const bool any_format = std::max(param().bottom_size(), param().top_size()) <= kMostFormattedParts;
    return {.types = any_format ? Types::kAny : Types::kFloat,
            .layouts = any_format ? Layouts::kAny : Layouts::kPlain,
            .backward_reads = Reads::kNothing,
            .replayable = true};
  }

 protected:
  // The axis that `fields` names: in `axis`, or in the older field `old_name`.
  template <class Fields>
  int ChosenAxis(const char* message, const Fields& fields, const char* old_name, bool has_old, std::uint32_t old,
                 const Blob& blob) const {
    const std::string field = Text(message, '.', has_old ? old_name : "axis");
    if (has_old && fields.has_axis()) FailField(field, " is given beside axis; keep one");
    return Axis(field, has_old ? static_cast<int>(std::min<std::uint32_t>(old, kUnlimited)) : fields.axis(), blob);
  }
};

class ConcatLayer final : public JoiningLayer {
  Arity arity() const override { return {.min_bottoms = 1, .min_tops = 1, .max_tops = 1}; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const caffe::ConcatParameter& p = param().concat_param();
    axis_ = ChosenAxis("concat_param", p, "concat_dim", p.has_concat_dim(), p.concat_dim(), *bottom[0]);
    Shape joined = bottom[0]->shape();
    for (int i = 1; i < std::ssize(bottom); ++i) {
      Shape shape = bottom[i]->shape();
      if (shape.size() == joined.size()) shape[axis_] = joined[axis_] += shape[axis_];
      if (shape != joined) {
        Fail(Describe(bottom, i), " cannot be joined to ", Describe(bottom, 0), " along axis ", axis_,
             "; every other axis has to match");
      }
    }
    top[0]->Reshape(joined);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    joiner_.JoinData(device, bottom, axis_, *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    joiner_.CutDiff(device, *top[0], axis_, bottom, propagate_down);
  }

  int axis_ = 1;
  Joiner joiner_;
};
REGISTER_LAYER("Concat", ConcatLayer);

class SliceLayer final : public JoiningLayer {
  Arity arity() const override { return {.min_bottoms = 1, .max_bottoms = 1, .min_tops = 1}; }
  Role role() const override { return {SliceRole{}}; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& top) override {
    const auto& points = param().slice_param().slice_point();
    if (!points.empty() && points.size() + 1 != std::ssize(top)) {
      FailField("slice_param.slice_point", " is given ", Plural(points.size(), "time"), " for ",
                Plural(std::ssize(top), "top"), "; give one for each top after the first, or none for equal parts");
    }
    for (int i = 0; i < points.size(); ++i) {
      const std::uint32_t previous = i == 0 ? 0 : points[i - 1];
      if (points[i] <= previous) FailAtPoint(i, Text("it has to be more than ", previous));
    }
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const caffe::SliceParameter& p = param().slice_param();
    axis_ = ChosenAxis("slice_param", p, "slice_dim", p.has_slice_dim(), p.slice_dim(), *bottom[0]);
    const int tops = static_cast<int>(top.size());
    const std::int64_t size = bottom[0]->shape(axis_);
    if (p.slice_point().empty() && size % tops != 0) {
      Fail(Describe(bottom, 0), " has ", size, " along axis ", axis_, ", which cannot be cut into ", tops,
           " equal parts; give a slice_point for each top after the first");
    }
    if (!p.slice_point().empty() && p.slice_point(tops - 2) > size) {
      FailAtPoint(tops - 2, Text(Describe(bottom, 0), " has only ", size, " along axis ", axis_));
    }
    Shape shape = bottom[0]->shape();
    std::int64_t start = 0;
    for (int i = 0; i < tops; ++i) {
      const std::int64_t end = i + 1 == tops ? size : p.slice_point().empty() ? start + size / tops : p.slice_point(i);
      shape[axis_] = end - start;
      top[i]->Reshape(shape);
      start = end;
    }
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    joiner_.CutData(device, *bottom[0], axis_, top);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    joiner_.JoinDiffs(device, top, axis_, *bottom[0]);
  }

  // At the line of that entry, which may be one of thousands.
  [[noreturn]] void FailAtPoint(int index, const std::string& problem) const {
    throw Error(origin().Field("slice_param.slice_point", index),
                Text("slice_param.slice_point is ", param().slice_param().slice_point(index), ", but ", problem));
  }

  int axis_ = 1;
  Joiner joiner_;
};
REGISTER_LAYER("Slice", SliceLayer);

}  // namespace
}  // namespace framework

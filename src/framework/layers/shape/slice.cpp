// Slice cuts its bottom along one axis into one part for each top, at the slice points or in equal parts.
#include <string>

#include "framework/compute/joiner.hpp"
#include "framework/core/units.hpp"
#include "framework/kit/role.hpp"
#include "framework/layers/shape/joining_layer.hpp"

namespace framework {
namespace {

class SliceLayer final : public JoiningLayer {
  Arity arity() const override { return {.min_bottoms = 1, .max_bottoms = 1, .min_tops = 1}; }
  Role role() const override { return {SliceRole{axis_ == 1 && param().slice_param().axis() == 1}}; }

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
    if (AreRaggedChannels(device, top, axis_)) return mover_.Forward(device, bottom, 1, top);
    joiner_.CutData(device, *bottom[0], axis_, top);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    if (AreRaggedChannels(device, top, axis_)) return mover_.Backward(device, top, 1, propagate_down, bottom);
    joiner_.JoinDiffs(device, top, axis_, *bottom[0]);
  }

  // Reports the error at the line of that slice point, which may be one of thousands.
  [[noreturn]] void FailAtPoint(int index, const std::string& problem) const {
    throw Error(origin().Field("slice_param.slice_point", index),
                Text("slice_param.slice_point is ", param().slice_param().slice_point(index), ", but ", problem));
  }

  int axis_ = 1;
  Joiner joiner_;
  ChannelMover mover_;
};
REGISTER_LAYER("Slice", SliceLayer);

}  // namespace
}  // namespace framework

// ArgMax finds the indices of the `top_k` largest values, largest first. It has no gradient.
//
// With `axis`, the top has the bottom's shape with top_k along that axis. It holds the indices, or with `out_max_val`
// the values. Without `axis`, each item is searched as a whole, and the top is (N, 1, top_k). `out_max_val` then makes
// it (N, 2, top_k), with the values after the indices.
#include "framework/layers/arithmetic/argmax.hpp"

#include <algorithm>

#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

class ArgMaxLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& x = *bottom[0];
    Shape shape = x.shape();
    if (fields().has_axis()) {
      const int axis = Axis("argmax_param.axis", fields().axis(), x);
      lines_ = {x.ExtentAround(axis, Device::kCpu)};
      shape[axis] = top_k();
    } else {
      if (x.num_axes() == 0) Fail(Describe(bottom, 0), " has no axis of items");
      lines_ = {{.outer = x.num(), .channels = x.count(1)}};
      shape = {x.num(), fields().out_max_val() ? 2 : 1, top_k()};
      shape.resize(std::max(x.num_axes(), 3), 1);
    }
    const std::int64_t length = lines_.extent.channels;
    if (top_k() < 1 || top_k() > length) {
      FailField("argmax_param.top_k", " is ", top_k(), "; use 1 to ", length, ", the number of elements searched in ",
                Describe(bottom, 0));
    }
    if (length > FindTopK::kLongestLine) {
      Fail("it searches ", length, " elements of ", Describe(bottom, 0),
           " at a time, but a blob holds indices exactly ", "only up to ", FindTopK::kLongestLine, "; give an axis");
    }
    top[0]->Reshape(shape);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    float* y = top[0]->mutable_data(device);
    FindTopK find{bottom[0]->data(device), top_k(), top_k() * lines_.extent.inner, y, nullptr};
    if (fields().out_max_val() && fields().has_axis()) {
      find.indices = nullptr;
      find.values = y;
    } else if (fields().out_max_val()) {
      find.outer_stride *= 2;
      find.values = y + top_k();
    }
    Launch(device, lines_, find);
  }

  const caffe::ArgMaxParameter& fields() const { return param().argmax_param(); }
  std::int64_t top_k() const { return fields().top_k(); }

  Lines lines_;
};
REGISTER_LAYER("ArgMax", ArgMaxLayer);

}  // namespace
}  // namespace framework

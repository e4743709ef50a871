// Eltwise combines bottoms of one shape element by element, into their sum weighted by `coeff`, their product or their
// maximum.
#include "framework/layers/arithmetic/eltwise.hpp"

#include <algorithm>
#include <utility>

#include "framework/core/units.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/kit/role.hpp"

namespace framework {
namespace {

class EltwiseLayer final : public PortableLayer {
  Arity arity() const override { return {.min_bottoms = 2, .min_tops = 1, .max_tops = 1}; }
  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .backward_reads = operation() == caffe::EltwiseParameter::PROD ? Reads::kBottom : Reads::kNothing,
            .replayable = true};
  }

  Role role() const override {
    const bool is_plain_sum = operation() == caffe::EltwiseParameter::SUM && param().bottom_size() == 2 &&
                              Coefficient(0) == 1 && Coefficient(1) == 1;
    return is_plain_sum ? Role{SumRole{}} : Role{};
  }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    const int given = param().eltwise_param().coeff_size();
    if (given != 0 && given != std::ssize(bottom)) {
      FailField("eltwise_param.coeff", " is given ", Plural(given, "time"), " for ", bottom.size(),
                " bottoms; give one for each, or none");
    }
    if (given != 0 && operation() == caffe::EltwiseParameter::PROD) {
      FailField("eltwise_param.coeff", " has no meaning for PROD; remove it");
    }
    const auto is_one = [](float coefficient) { return coefficient == 1; };
    if (operation() == caffe::EltwiseParameter::MAX && !std::ranges::all_of(param().eltwise_param().coeff(), is_one)) {
      FailField("eltwise_param.coeff", " has no meaning for MAX; remove it");
    }
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    for (int i = 1; i < std::ssize(bottom); ++i) {
      if (bottom[i]->shape() != bottom[0]->shape()) {
        Fail(Describe(bottom, i), " differs in shape from ", Describe(bottom, 0), "; they have to be equal");
      }
    }
    top[0]->ReshapeLike(*bottom[0]);
    if (operation() == caffe::EltwiseParameter::MAX) argmax_.Resize(top[0]->count());
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const Elements all{top[0]->count()};
    WithType(top[0]->format(device).type, [&]<class T>() {
      T* y = top[0]->mutable_data<T>(device);
      for (int i = 1; i < std::ssize(bottom); ++i) {
        const T* so_far = i == 1 ? bottom[0]->data<T>(device) : y;
        const T* x = bottom[i]->data<T>(device);
        if (operation() == caffe::EltwiseParameter::SUM) {
          Launch(device, all, WeightedSum<T>{y, so_far, i == 1 ? Coefficient(0) : 1, x, Coefficient(i)});
        } else if (operation() == caffe::EltwiseParameter::PROD) {
          Launch(device, all, Product<T>{y, so_far, x});
        } else {
          Launch(device, all, RunningMaximum<T>{so_far, x, i, y, argmax_.Modify(device)});
        }
      }
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      for (int i = 0; i < std::ssize(bottom); ++i) {
        if (propagate_down[i]) BackwardTo(device, top[0]->diff<T>(device), bottom, i);
      }
    });
  }

  template <class T>
  void BackwardTo(Device device, const T* dy, const Blobs& bottom, int index) const {
    const Elements all{bottom[index]->count()};
    T* dx = bottom[index]->mutable_diff<T>(device);
    if (operation() == caffe::EltwiseParameter::SUM) {
      Launch(device, all, WeightedSum<T>{dx, dy, Coefficient(index)});
    } else if (operation() == caffe::EltwiseParameter::MAX) {
      Launch(device, all, MaximumGradient<T>{dy, argmax_.Read(device), index, dx});
    } else {
      // Multiply by the other bottoms, whatever stable_prod_grad says. Dividing the top by this bottom would fail at
      // zeros.
      for (const Blob* other : bottom) {
        if (other != bottom[index]) Launch(device, all, Product<T>{dx, std::exchange(dy, dx), other->data<T>(device)});
      }
    }
  }

  caffe::EltwiseParameter::EltwiseOp operation() const { return param().eltwise_param().operation(); }
  float Coefficient(int i) const {
    return param().eltwise_param().coeff().empty() ? 1 : param().eltwise_param().coeff(i);
  }

  Array<int> argmax_;  // For MAX, the bottom that supplied each element of the top.
};
REGISTER_LAYER("Eltwise", EltwiseLayer);

}  // namespace
}  // namespace framework

// InnerProduct is a fully connected layer: y = x W^T + b. The axes of x from `axis` on are flattened into K inputs, and
// the top replaces them by one axis of num_output. W is (num_output, K), or with `transpose` (K, num_output).
// With `normalize`, each pass first overwrites the rows of W with rows of length 1.
#include "framework/compute/bias.hpp"
#include "framework/kit/gemm.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/kit/weight_cache.hpp"
#include "framework/layers/forks/unit_rows.hpp"

namespace framework {
namespace {

class InnerProductLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.types = Types::kCompute,
            .backward_reads = param_propagate_down(0) ? Reads::kBottom : Reads::kNothing,
            .replayable = !fields().normalize()};
  }

  Footprint footprint(const Blobs& /*bottom*/, const Blobs& top) const override {
    return {.fixed = WeightCache::Bytes(*blobs()[0], top[0]->format(Device::kGpu))};
  }

  double operations(const Blobs& /*bottom*/, const Blobs& top) const override {
    return 2 * static_cast<double>(top[0]->count()) * static_cast<double>(inputs_);
  }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    outputs_ = fields().num_output();
    if (outputs_ == 0) FailField("inner_product_param.num_output", " is 0 or missing; use 1 or more");
    if (fields().normalize() && fields().transpose()) {
      FailField("inner_product_param.normalize", " cannot be combined with transpose; remove one");
    }
    inputs_ = bottom[0]->count(FirstFlattenedAxis(*bottom[0]));
    AddParameter(fields().transpose() ? Shape{inputs_, outputs_} : Shape{outputs_, inputs_}, fields().weight_filler());
    if (fields().bias_term()) AddParameter({outputs_}, fields().bias_filler());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const int axis = FirstFlattenedAxis(*bottom[0]);
    if (bottom[0]->count(axis) != inputs_) {
      Fail(Describe(bottom, 0), " has ", bottom[0]->count(axis), " values from axis ", axis,
           " on, but the weights were made for ", inputs_, "; only the axes before it can change");
    }
    rows_ = bottom[0]->count(0, axis);
    Shape shape(bottom[0]->shape().begin(), bottom[0]->shape().begin() + axis);
    shape.push_back(outputs_);
    top[0]->Reshape(shape);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    if (fields().normalize()) unit_rows_.Apply(device, *blobs()[0], 1e-6F);
    WithType(top[0]->format(device).type, [&]<class T>() {
      Gemm(device, workspace(),
           {.m = rows_, .n = outputs_, .k = inputs_, .transpose_b = !fields().transpose(), .tf32 = tf32()},
           bottom[0]->data<T>(device), Weights<T>(device), top[0]->mutable_data<T>(device));
    });
    if (fields().bias_term()) AddBias(device, *blobs()[1], {rows_, outputs_}, *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    if (fields().bias_term() && param_propagate_down(1)) {
      AddBiasGradient(device, *top[0], {rows_, outputs_}, *blobs()[1], workspace());
    }
    WithType(top[0]->format(device).type, [&]<class T>() {
      const T* dy = top[0]->diff<T>(device);
      if (param_propagate_down(0)) {
        const T* x = bottom[0]->data<T>(device);
        const bool x_first = fields().transpose();
        Gemm(device, workspace(),
             {.m = x_first ? inputs_ : outputs_,
              .n = x_first ? outputs_ : inputs_,
              .k = rows_,
              .transpose_a = true,
              .accumulate = true,
              .tf32 = tf32()},
             x_first ? x : dy, x_first ? dy : x, blobs()[0]->mutable_diff(device));
      }
      if (propagate_down[0]) {
        Gemm(device, workspace(),
             {.m = rows_, .n = inputs_, .k = outputs_, .transpose_b = fields().transpose(), .tf32 = tf32()}, dy,
             Weights<T>(device), bottom[0]->mutable_diff<T>(device));
      }
    });
  }

  const caffe::InnerProductParameter& fields() const { return param().inner_product_param(); }
  bool tf32() const { return context().tensor_cores(); }
  int FirstFlattenedAxis(const Blob& bottom) const { return Axis("inner_product_param.axis", fields().axis(), bottom); }

  template <class T>
  const T* Weights(Device device) {
    return weights_.Get(device, *blobs()[0], {.type = kDataTypeOf<T>}).template data<T>(device);
  }

  std::int64_t rows_ = 0;
  std::int64_t inputs_ = 0;
  std::int64_t outputs_ = 0;
  WeightCache weights_;
  UnitRows unit_rows_;
};
REGISTER_LAYER("InnerProduct", InnerProductLayer);

}  // namespace
}  // namespace framework

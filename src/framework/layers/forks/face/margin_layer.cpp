#include "framework/layers/forks/face/margin_layer.hpp"

#include <cfloat>

#include "framework/io/field_checker.hpp"
#include "framework/kit/gemm.hpp"

namespace framework {

void MarginLayer::LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) {
  const caffe::MarginParameter& p = fields();
  if (p.num_output() == 0) FailField(message_ + ".num_output", " is 0 or missing; give the number of classes");
  const FieldChecker check(origin().Field(message_), message_);
  check.Range("base", p.base(), 0);
  check.Range("gamma", p.gamma(), 0);
  check.Range("power", p.power());
  check.Range("lambda_min", p.lambda_min(), 0);
  AddParameter({p.num_output(), bottom[0]->count(Axis(message_ + ".axis", p.axis(), *bottom[0]))}, p.weight_filler());
}

void MarginLayer::Reshape(const Blobs& bottom, const Blobs& top) {
  const int axis = Axis(message_ + ".axis", fields().axis(), *bottom[0]);
  if (bottom[0]->count(axis) != features() || bottom[0]->count(0, axis) != bottom[1]->count()) {
    Fail(Describe(bottom, 0), " has to have ", features(), " features for each label of ", Describe(bottom, 1));
  }
  derivatives_.Resize(bottom[1]->count());
  Shape shape(bottom[0]->shape().begin(), bottom[0]->shape().begin() + axis);
  shape.push_back(classes());
  top[0]->Reshape(shape);
  top[1]->Reshape({1});
}

void MarginLayer::Forward(Device device, const Blobs& bottom, const Blobs& top) {
  if (is_spherical_) unit_rows_.Apply(device, weights(), FLT_MIN);
  const caffe::MarginParameter& p = fields();
  const float* x = bottom[0]->data(device);
  const float* w = weights().data(device);
  float* scores = top[0]->mutable_data(device);
  Gemm(device, workspace(),
       {.m = items(), .n = classes(), .k = features(), .transpose_b = true, .tf32 = context().tensor_cores()}, x, w,
       scores);
  const Annealing annealing{
      context().pass_on(device), static_cast<float>(p.iteration()) + 1, p.base(), p.gamma(), p.power(), p.lambda_min()};
  Launch(device, Lines{{items(), features(), 1}},
         ApplyMargin{x, w, Labels(device, bottom, classes(), {}), p.type() + 1, annealing, is_spherical_, scores,
                     top[1]->mutable_data(device), derivatives_.Overwrite(device)});
}

void MarginLayer::Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                           const Blobs& bottom) {
  const bool tf32 = context().tensor_cores();
  const float* x = bottom[0]->data(device);
  const float* w = weights().data(device);
  const float* dy = top[0]->diff(device);
  float* dx = propagate_down[0] ? bottom[0]->mutable_diff(device) : nullptr;
  float* dw = param_propagate_down(0) ? weights().mutable_diff(device) : nullptr;
  if (dx != nullptr)
    Gemm(device, workspace(), {.m = items(), .n = features(), .k = classes(), .tf32 = tf32}, dy, w, dx);
  if (dw != nullptr) {
    Gemm(device, workspace(),
         {.m = classes(), .n = features(), .k = items(), .transpose_a = true, .accumulate = true, .tf32 = tf32}, dy, x,
         dw);
  }
  Launch(device, Indices{bottom[0]->count(), items()},
         MarginGradients{derivatives_.Read(device), items(), features(), classes(), x, w, dy, dx,
                         is_spherical_ ? nullptr : dw});
}

}  // namespace framework

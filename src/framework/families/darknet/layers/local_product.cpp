// LocalProduct is an inner product with its own weights at each cell, and no bias. The bottom is (height, width, N, K),
// the weights are (height x width, num_output, K), and the top is (height, width, N, num_output). Between Im2col and
// Permute layers it makes a locally connected layer.
#include "framework/kit/gemm.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::darknet {
namespace {

class LocalProductLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }

  double operations(const Blobs& bottom, const Blobs& /*top*/) const override {
    return 2 * static_cast<double>(bottom[0]->count()) * static_cast<double>(outputs());
  }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    if (outputs() == 0) FailField("local_product_param.num_output", " is 0 or missing; use 1 or more");
    if (bottom[0]->num_axes() != 4) Fail(Describe(bottom, 0), " has to be height x width x images x inputs");
    AddParameter({bottom[0]->count(0, 2), outputs(), bottom[0]->shape(3)},
                 param().local_product_param().weight_filler());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& x = *bottom[0];
    if (x.num_axes() != 4 || x.count(0, 2) != cells() || x.shape(3) != inputs()) {
      Fail(Describe(bottom, 0), " does not fit the weights, which were made for ", cells(), " cells of ", inputs(),
           " inputs");
    }
    top[0]->Reshape({x.shape(0), x.shape(1), x.shape(2), outputs()});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    MultiplyEach(device, {.m = top[0]->shape(2), .n = outputs(), .k = inputs(), .transpose_b = true},
                 bottom[0]->data(device), blobs()[0]->data(device), top[0]->mutable_data(device));
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    const std::int64_t rows = top[0]->shape(2);
    if (param_propagate_down(0)) {
      MultiplyEach(device, {.m = outputs(), .n = inputs(), .k = rows, .transpose_a = true, .accumulate = true},
                   top[0]->diff(device), bottom[0]->data(device), blobs()[0]->mutable_diff(device));
    }
    if (propagate_down[0]) {
      MultiplyEach(device, {.m = rows, .n = inputs(), .k = outputs()}, top[0]->diff(device), blobs()[0]->data(device),
                   bottom[0]->mutable_diff(device));
    }
  }

  void MultiplyEach(Device device, GemmProblem problem, const float* a, const float* b, float* c) {
    problem.tf32 = context().tensor_cores();
    for (std::int64_t cell = 0; cell < cells(); ++cell) {
      Gemm(device, workspace(), problem, a + cell * problem.m * problem.k, b + cell * problem.k * problem.n,
           c + cell * problem.m * problem.n);
    }
  }

  std::int64_t cells() const { return blobs()[0]->shape(0); }
  std::int64_t inputs() const { return blobs()[0]->shape(2); }
  std::int64_t outputs() const { return param().local_product_param().num_output(); }
};
REGISTER_LAYER("LocalProduct", LocalProductLayer);

}  // namespace
}  // namespace framework::darknet

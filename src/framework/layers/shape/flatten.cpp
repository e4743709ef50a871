// Flatten merges the axes from `axis` to `end_axis` into one. By default, (N, C, H, W) becomes (N, C H W).
#include "framework/layers/shape/reshaping_layer.hpp"

namespace framework {
namespace {

class FlattenLayer final : public ReshapingLayer {
  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const caffe::FlattenParameter& p = param().flatten_param();
    const int first = Axis("flatten_param.axis", p.axis(), *bottom[0]);
    const int end = Axis("flatten_param.end_axis", p.end_axis(), *bottom[0]) + 1;
    if (end < first) FailField("flatten_param.end_axis", " is ", p.end_axis(), ", which comes before axis ", first);
    top[0]->Reshape(ReplaceAxes(bottom[0]->shape(), first, end, {bottom[0]->count(first, end)}));
  }
};
REGISTER_LAYER("Flatten", FlattenLayer);

}  // namespace
}  // namespace framework

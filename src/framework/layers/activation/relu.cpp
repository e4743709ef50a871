#include "framework/layers/activation/relu.hpp"

#include "framework/layers/activation/elementwise.hpp"

namespace framework {
namespace {

class ReLULayer final : public Elementwise<Relu> {
  Relu Parse(const caffe::LayerParameter& param) const override { return {param.relu_param().negative_slope()}; }
};
REGISTER_LAYER("ReLU", ReLULayer);

}  // namespace
}  // namespace framework

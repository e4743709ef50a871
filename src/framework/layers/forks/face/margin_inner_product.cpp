// MarginInnerProduct is SphereFace's A-Softmax (Liu et al., 2017). Each pass first scales the rows of the weights to
// length
// 1. As in the original, their gradient leaves the margin out, and the margin's gradient for the features is rescaled.
#include "framework/layers/forks/face/margin_layer.hpp"

namespace framework {
namespace {

class MarginInnerProductLayer final : public MarginLayer {
 public:
  MarginInnerProductLayer() : MarginLayer("margin_inner_product_param", /*is_spherical=*/true) {}

 private:
  const caffe::MarginParameter& fields() const override { return param().margin_inner_product_param(); }
};
REGISTER_LAYER("MarginInnerProduct", MarginInnerProductLayer);

}  // namespace
}  // namespace framework

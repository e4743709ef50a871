// LargeMarginInnerProduct is L-Softmax (Liu et al., 2016), with the true gradients. margin_layer.hpp has the formula.
#include "framework/layers/forks/face/margin_layer.hpp"

namespace framework {
namespace {

class LargeMarginInnerProductLayer final : public MarginLayer {
 public:
  LargeMarginInnerProductLayer() : MarginLayer("largemargin_inner_product_param", /*is_spherical=*/false) {}

 private:
  const caffe::MarginParameter& fields() const override { return param().largemargin_inner_product_param(); }
};
REGISTER_LAYER("LargeMarginInnerProduct", LargeMarginInnerProductLayer);

}  // namespace
}  // namespace framework

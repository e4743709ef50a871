// HingeLoss is the loss of a one-against-all support vector machine:
//
//   loss = 1/N sum over n and k of max(0, 1 - t x[n, k])^p
//
// Here t is 1 if k is the label of item n, and otherwise -1. The power p is 1 for the norm L1, and 2 for L2.
#include "framework/layers/loss/hinge_loss.hpp"

#include "framework/layers/loss/item_loss_layer.hpp"

namespace framework {
namespace {

class HingeLossLayer final : public ItemLossLayer<Hinge> {
  Hinge FormulaFor(const LabelledRows& rows) const override {
    return {rows, param().hinge_loss_param().norm() == caffe::HingeLossParameter::L2};
  }
};
REGISTER_LAYER("HingeLoss", HingeLossLayer);

}  // namespace
}  // namespace framework

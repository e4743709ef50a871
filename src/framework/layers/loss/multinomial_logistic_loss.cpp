// MultinomialLogisticLoss is the negative log-likelihood of the labels, for a bottom that already holds probabilities:
//
//   loss = -1/N sum over n of log x[n, label[n]]
#include "framework/layers/loss/multinomial_logistic_loss.hpp"

#include "framework/layers/loss/item_loss_layer.hpp"

namespace framework {
namespace {

class MultinomialLogisticLossLayer final : public ItemLossLayer<NegativeLogLikelihood> {
  NegativeLogLikelihood FormulaFor(const LabelledRows& rows) const override { return {rows}; }
};
REGISTER_LAYER("MultinomialLogisticLoss", MultinomialLogisticLossLayer);

}  // namespace
}  // namespace framework

#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/loss/contrastive_loss.hpp"
#include "framework/layers/loss/euclidean_loss.hpp"
#include "framework/layers/loss/hinge_loss.hpp"
#include "framework/layers/loss/infogain_loss.hpp"
#include "framework/layers/loss/loss_sum_kernels.hpp"
#include "framework/layers/loss/multinomial_logistic_loss.hpp"
#include "framework/layers/loss/sigmoid_cross_entropy_loss.hpp"

namespace framework {

INSTANTIATE_KERNEL(ChannelSums, Total<FormulaTerms<SquaredError>>);
INSTANTIATE_KERNEL(Indices, FormulaGradient<SquaredError>);
INSTANTIATE_KERNEL(ChannelSums, Total<BalanceTargets>);
INSTANTIATE_KERNEL(ChannelSums, Total<FormulaTerms<SigmoidCrossEntropy>>);
INSTANTIATE_KERNEL(Indices, FormulaGradient<SigmoidCrossEntropy>);
INSTANTIATE_KERNEL(ChannelSums, Total<FormulaTerms<Hinge>>);
INSTANTIATE_KERNEL(Indices, FormulaGradient<Hinge>);
INSTANTIATE_KERNEL(ChannelSums, Total<FormulaTerms<NegativeLogLikelihood>>);
INSTANTIATE_KERNEL(Indices, FormulaGradient<NegativeLogLikelihood>);
INSTANTIATE_KERNEL(ChannelSums, Total<FormulaTerms<Infogain>>);
INSTANTIATE_KERNEL(Indices, FormulaGradient<Infogain>);
INSTANTIATE_KERNEL(ChannelSums, Total<FormulaTerms<Contrastive>>);
INSTANTIATE_KERNEL(Indices, FormulaGradient<Contrastive>);
INSTANTIATE_KERNEL(Lines, LineSums);
INSTANTIATE_KERNEL(Lines, SquaredDistances);

}  // namespace framework

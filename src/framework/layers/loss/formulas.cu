#include "framework/gpu/loops.cuh"
#include "framework/layers/loss/formulas.hpp"

#define INSTANTIATE_FORMULA(Formula)                             \
  INSTANTIATE_KERNEL(ChannelSums, Total<FormulaTerms<Formula>>); \
  INSTANTIATE_KERNEL(Indices, FormulaGradient<Formula>)

namespace framework {

INSTANTIATE_FORMULA(SquaredError);
INSTANTIATE_FORMULA(SigmoidCrossEntropy);
INSTANTIATE_FORMULA(Hinge);
INSTANTIATE_FORMULA(NegativeLog);
INSTANTIATE_FORMULA(Infogain);
INSTANTIATE_FORMULA(Contrastive);
INSTANTIATE_KERNEL(Lines, LineSums);
INSTANTIATE_KERNEL(Lines, SquaredDistances);

}  // namespace framework

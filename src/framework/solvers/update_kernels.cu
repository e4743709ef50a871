#include "framework/kit/gpu/loops.cuh"
#include "framework/solvers/rules/adadelta.hpp"
#include "framework/solvers/rules/adagrad.hpp"
#include "framework/solvers/rules/adam.hpp"
#include "framework/solvers/rules/nesterov.hpp"
#include "framework/solvers/rules/rmsprop.hpp"
#include "framework/solvers/rules/sgd.hpp"
#include "framework/solvers/status_buffer.hpp"
#include "framework/solvers/update_kernels.hpp"

namespace framework {

INSTANTIATE_KERNEL(ChannelSums, Total<ClipTerms>);
INSTANTIATE_KERNEL(Indices, CopyStatusBuffer);
INSTANTIATE_KERNEL(Indices, Update<Sgd>);
INSTANTIATE_KERNEL(Indices, Update<Nesterov>);
INSTANTIATE_KERNEL(Indices, Update<AdaGrad>);
INSTANTIATE_KERNEL(Indices, Update<RmsProp>);
INSTANTIATE_KERNEL(Indices, Update<AdaDelta>);
INSTANTIATE_KERNEL(Indices, Update<Adam>);

}  // namespace framework

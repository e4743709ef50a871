#include "framework/compute/batch_norm.hpp"

#include "framework/core/buffer.hpp"
#include "framework/kit/launch.hpp"

namespace framework {
namespace {

Extent AroundChannels(Device device, const Blob& blob) {
  return blob.num_axes() < 2 ? Extent{.outer = blob.count()} : blob.ExtentAround(1, device);
}

bool SignFollowsFromInput(const BatchNormProblem& p) {
  return !p.activation.is_identity() && !p.adds_residual && p.BackwardReadsInput();
}

template <class T>
void FindMoments(Device device, const NormalizationRole& n, Workspace& workspace, const Extent& extent, const T* x,
                 ChannelMoments* moments) {
  if (n.uses_batch_statistics) {
    Launch(device, ChannelSums{extent, &workspace},
           MomentsOfBatch<T>{x, extent, n.eps, n.moving_average_fraction, n.mean_sum->mutable_data(device),
                             n.variance_sum->mutable_data(device), n.weight_sum->mutable_data(device), moments,
                             n.stores_averages});
  } else {
    Launch(device, Indices{extent.channels},
           MomentsFromRunningSums{n.eps, n.mean_sum->data(device), n.variance_sum->data(device),
                                  n.weight_sum->data(device), moments});
  }
}

}  // namespace

bool BatchNormProblem::BackwardReadsInput() const {
  return normalization.uses_batch_statistics || affine.scale.learns || !activation.relu();
}

std::int64_t BatchNormProblem::MaskBytes(Device device, const Blob& x) const {
  if (!needs_backward || !activation.relu() || activation.is_identity() || SignFollowsFromInput(*this)) return 0;
  return x.count() / (Channels{AroundChannels(device, x)}.wide() ? kWide : 1);
}

void BatchNormalizer::Forward(Device device, const BatchNormProblem& problem, Workspace& workspace, const Blob& x,
                              const Blob* residual, Blob& y) {
  if (x.count() == 0) return;
  const Extent extent = AroundChannels(device, x);
  moments_.Resize(extent.channels);
  gradient_moments_.Resize(extent.channels);
  mask_.Resize(problem.MaskBytes(device, x));
  ChannelMoments* moments = moments_.Overwrite(device);
  WithType(x.format(device).type, [&]<class T>() {
    const T* input = x.data<T>(device);
    FindMoments(device, problem.normalization, workspace, extent, input, moments);
    WithFunction(problem.activation, [&]<class Function>(const Function& function) {
      Launch(
          device, Channels{extent},
          NormalizeBatch<T, Function>{{moments, problem.affine.scale.data(device), problem.affine.shift.data(device)},
                                      input,
                                      problem.adds_residual ? residual->data<T>(device) : nullptr,
                                      function,
                                      mask_.size() > 0 ? mask_.Overwrite(device) : nullptr,
                                      static_cast<T*>(y.data_buffer()->Overwrite(device))});
    });
  });
}

void BatchNormalizer::Backward(Device device, const BatchNormProblem& problem, Workspace& workspace, const Blob& x,
                               const Blob* residual, const BatchNormGradients& gradients) {
  if (x.count() == 0) return;
  WithType(x.format(device).type, [&]<class T>() {
    const auto launch = [&](const auto& derivative) {
      LaunchBackward<T>(device, problem, workspace, x, gradients, derivative);
    };
    const std::optional<activations::Relu> relu = problem.activation.relu();
    if (!relu) {
      launch(DerivativeFromInput<T>{problem.activation, problem.adds_residual ? residual->data<T>(device) : nullptr});
    } else if (SignFollowsFromInput(problem)) {
      launch(DerivativeFromSign{*relu});
    } else {
      launch(DerivativeFromMask{*relu, mask_.size() > 0 ? mask_.Read(device) : nullptr});
    }
  });
}

template <class T, class Derivative>
void BatchNormalizer::LaunchBackward(Device device, const BatchNormProblem& problem, Workspace& workspace,
                                     const Blob& x, const BatchNormGradients& gradients, const Derivative& derivative) {
  const auto read = [device](Buffer* buffer) {
    return buffer != nullptr ? static_cast<const T*>(buffer->Read(device)) : nullptr;
  };
  const auto overwrite = [device](Buffer* buffer) {
    return buffer != nullptr ? static_cast<T*>(buffer->Overwrite(device)) : nullptr;
  };
  const Extent extent = AroundChannels(device, x);
  const auto& [scale, shift] = problem.affine;
  const Normalization normalization{moments_.Read(device), scale.data(device), shift.data(device)};
  const GradientInputs<T, Derivative> inputs{normalization, problem.BackwardReadsInput() ? x.data<T>(device) : nullptr,
                                             read(gradients.y), read(gradients.second_y), derivative};
  const bool through_moments = gradients.x != nullptr && problem.normalization.uses_batch_statistics;
  GradientMoments* gradient_moments = through_moments ? gradient_moments_.Overwrite(device) : nullptr;

  T* g = overwrite(gradients.residual);
  if (g != nullptr || through_moments || scale.learns || shift.learns) {
    Launch(device, ChannelSums{extent, &workspace},
           SumGradients<T, Derivative>{inputs, static_cast<double>(extent.outer * extent.inner), g,
                                       scale.mutable_diff(device), shift.mutable_diff(device), gradient_moments});
  }
  T* dx = overwrite(gradients.x);
  if (dx == nullptr) return;
  if (g == nullptr) {
    Launch(device, Channels{extent}, NormalizeBatchGradient<T, Derivative>{inputs, gradient_moments, dx});
    return;
  }
  // The residual's gradient is g itself, so there is one array to read in place of three.
  const GradientInputs<T, DerivativeFromMask> from_g{normalization, inputs.x, g, nullptr, {}};
  Launch(device, Channels{extent}, NormalizeBatchGradient<T, DerivativeFromMask>{from_g, gradient_moments, dx});
}

}  // namespace framework

#include "framework/compute/batch_norm.hpp"

#include "framework/core/buffer.hpp"
#include "framework/kit/context.hpp"
#include "framework/kit/launch.hpp"

namespace framework {
namespace {

Extent AroundChannels(Device device, const Blob& blob) {
  return blob.num_axes() < 2 ? Extent{.outer = blob.count()} : blob.ExtentAround(1, device);
}

bool SignFollowsFromInput(const BatchNormProblem& p) {
  return !p.activation.is_identity() && !p.adds_residual && p.BackwardReadsInput();
}

double ValuesPerChannel(const Extent& extent) { return static_cast<double>(extent.outer * extent.inner); }

}  // namespace

RunningSums RunningSumsOf(Device device, const NormalizationRole& role, double values_per_channel) {
  return {.fraction = role.moving_average_fraction,
          .mean_sum = role.mean_sum->mutable_data(device),
          .variance_sum = role.variance_sum->mutable_data(device),
          .weight_sum = role.weight_sum->mutable_data(device),
          .stores_averages = role.stores_averages,
          .unbiasing = role.stores_biased_variance ? 1 : values_per_channel / Max(values_per_channel - 1, 1.0),
          .stores_inverse_deviation = role.stores_inverse_deviation,
          .eps = role.eps,
          .pass = role.replacing_passes > 0 ? role.context->pass_on(device) : nullptr,
          .replacing_passes = role.replacing_passes};
}

bool BatchNormProblem::BackwardReadsInput() const {
  return normalization.uses_batch_statistics || affine.scale.learns || !activation.relu();
}

std::int64_t BatchNormProblem::MaskBytes(Device device, const Blob& x) const {
  if (!needs_backward || !activation.relu() || activation.is_identity() || SignFollowsFromInput(*this)) return 0;
  return x.count() / (Channels{AroundChannels(device, x)}.wide() ? kWide : 1);
}

void BatchNormalizer::FindMoments(Device device, const NormalizationRole& role, Workspace& workspace, const Blob& x) {
  const Extent extent = AroundChannels(device, x);
  const auto moments = [this, device] {
    return static_cast<ChannelMoments*>(moments_.data_buffer()->Overwrite(device));
  };
  stored_moments_.Prepare(device, moments_, {extent.channels, 2}, Format{});
  if (!role.uses_batch_statistics) {
    stored_moments_.Update(device, {role.mean_sum, role.variance_sum, role.weight_sum}, [=] {
      Launch(device, Indices{extent.channels},
             MomentsFromRunningSums{role.eps, role.mean_sum->data(device), role.variance_sum->data(device),
                                    role.weight_sum->data(device), role.stores_inverse_deviation, moments()});
    });
    return;
  }
  const double values = ValuesPerChannel(extent);
  WithType(x.format(device).type, [&]<class T>() {
    Launch(device, ChannelSums{extent, &workspace},
           MomentsOfBatch<T>{x.data<T>(device), extent.inner, 1 / values, role.eps, RunningSumsOf(device, role, values),
                             moments()});
  });
}

Normalization BatchNormalizer::NormalizationOn(Device device, const ChannelAffineRole& affine) const {
  return {static_cast<const ChannelMoments*>(moments_.data_buffer()->Read(device)), affine.scale.data(device),
          affine.shift.data(device)};
}

void BatchNormalizer::Forward(Device device, const BatchNormProblem& problem, Workspace& workspace, const Blob& x,
                              const Blob* residual, Blob& y) {
  if (x.count() == 0) return;
  const Extent extent = AroundChannels(device, x);
  gradient_moments_.Resize(extent.channels);
  mask_.Resize(problem.MaskBytes(device, x));
  FindMoments(device, problem.normalization, workspace, x);
  WithType(x.format(device).type, [&]<class T>() {
    const T* input = x.data<T>(device);
    WithFunction(problem.activation, [&]<class Function>(const Function& function) {
      Launch(device, Channels{extent},
             NormalizeBatch<T, Function>{NormalizationOn(device, problem.affine), input,
                                         problem.adds_residual ? residual->data<T>(device) : nullptr, function,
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
  const Normalization normalization = NormalizationOn(device, problem.affine);
  const GradientInputs<T, Derivative> inputs{normalization, problem.BackwardReadsInput() ? x.data<T>(device) : nullptr,
                                             read(gradients.y), read(gradients.second_y), derivative};
  const bool through_moments = gradients.x != nullptr && problem.normalization.uses_batch_statistics;
  GradientMoments* gradient_moments = through_moments ? gradient_moments_.Overwrite(device) : nullptr;

  T* g = overwrite(gradients.residual);
  if (g != nullptr || through_moments || scale.learns || shift.learns) {
    Launch(device, ChannelSums{extent, &workspace},
           SumGradients<T, Derivative>{inputs, 1 / ValuesPerChannel(extent), g, scale.mutable_diff(device),
                                       shift.mutable_diff(device), gradient_moments});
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

// What a layer computes, in terms that the planner knows. A layer with a role can be fused with its neighbours: the
// fused step then does the layer's work from this description, and the layer's own passes do not run.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "framework/blob.hpp"
#include "framework/kit/activation.hpp"
#include "framework/kit/convolution_geometry.hpp"

namespace framework {

class LayerContext;

// One of a layer's parameters. Its blob is null if the layer does without it.
struct Operand {
  Blob* blob = nullptr;
  bool learns = false;  // Whether the backward pass has to add to its diff.

  const float* data(Device device) const { return blob != nullptr ? blob->data(device) : nullptr; }
  float* mutable_diff(Device device) const { return learns ? blob->mutable_diff(device) : nullptr; }
};

// The net's user fills the tops.
struct InputRole {};

// y = activation(x).
struct ActivationRole {
  Activation activation;
};

// y = scale x + shift, with one of each for every channel.
struct ChannelAffineRole {
  Operand scale;
  Operand shift;
};

// y = a + b, for two bottoms of one shape.
struct SumRole {};

// The tops are consecutive parts of the bottom along one axis.
struct SliceRole {
  bool along_channels = false;  // The axis is 1, whatever the bottom's shape.
};

// The top is the bottoms, joined along the channels.
struct ChannelConcatRole {};

// The top is the bottom with its channels seen as a matrix of `groups` rows, and transposed.
struct ChannelShuffleRole {
  std::int64_t groups = 1;
};

// y = (x - mean) / sqrt(variance + eps) for each channel, and then `affine` if the layer has its own.
struct NormalizationRole {
  // Caffe's running sums: of the batches' means, of their variances, and of their weights.
  Blob* mean_sum = nullptr;
  Blob* variance_sum = nullptr;
  Blob* weight_sum = nullptr;
  float eps = 0;
  // Whether the moments are the batch's own, which then join the running sums. Otherwise they come from those sums.
  bool uses_batch_statistics = false;
  float moving_average_fraction = 0;
  bool stores_averages = false;           // The running sums are kept as averages, with a weight of 1.
  bool stores_biased_variance = false;    // A batch's variance joins them without the factor m / (m - 1).
  bool stores_inverse_deviation = false;  // `variance_sum` averages 1 / sqrt(variance + eps) instead.
  // In this many first passes of the context's net, the batch's moments replace the averages.
  int replacing_passes = 0;
  const LayerContext* context = nullptr;
  std::optional<ChannelAffineRole> affine{};
};

// y = convolution(x, weights) + bias, for one bottom with its channels along axis 1.
struct ConvolutionRole {
  const ConvolutionGeometry* geometry = nullptr;  // The layer keeps it up to date as it is reshaped.
  Operand weights;
  Operand bias;
};

struct PoolingAxis;

// y is the maximum of each window of 2 x 2 or 3 x 3 cells, at a stride of 2. The layer keeps the axes up to date.
struct HalvingPoolingRole {
  const PoolingAxis* rows = nullptr;
  const PoolingAxis* columns = nullptr;
};

struct Role {
  std::variant<std::monostate, InputRole, ActivationRole, ChannelAffineRole, SumRole, SliceRole, ChannelConcatRole,
               ChannelShuffleRole, NormalizationRole, ConvolutionRole, HalvingPoolingRole>
      description;

  template <class Kind>
  bool Is() const {
    return std::holds_alternative<Kind>(description);
  }
  template <class Kind>
  Kind As() const {
    return std::get<Kind>(description);
  }
};

}  // namespace framework

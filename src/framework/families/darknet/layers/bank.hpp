// One filter bank of a recurrent layer: a convolution with its bias or its batch normalisation, which runs once for
// each frame.
#pragma once

#include <cstdint>
#include <deque>

#include "framework/compute/batch_norm.hpp"
#include "framework/compute/convolution/convolver.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/context.hpp"
#include "framework/layer.hpp"

namespace framework::darknet {

// The order of a bank's parameters. The last three exist only with batch normalisation.
enum ParameterId : std::uint8_t { kKernel, kBias, kScale, kMean, kVariance };

inline int ParametersPerBank(bool normalizes) { return normalizes ? 5 : 2; }

struct BankSettings {
  // `fields` is a ConvLSTMParameter or a CRNNParameter.
  BankSettings(const auto& fields, caffe::Phase phase)
      : kernel_size(fields.kernel_size()),
        dilation(fields.dilation()),
        groups(fields.group()),
        normalizes(fields.batch_normalize()),
        uses_batch_statistics(fields.has_use_global_stats() ? !fields.use_global_stats() : phase == caffe::TRAIN) {}

  std::int64_t kernel_size;
  std::int64_t dilation;
  std::int64_t groups;
  bool normalizes;
  bool uses_batch_statistics;
};

class Bank {
 public:
  // The bank uses the layer's parameters from the index `first_parameter` on.
  Bank(const Layer& layer, LayerContext& context, const BankSettings& settings, int first_parameter);

  void Reshape(int frames, const Blob& input);
  void SetFormat(Device device, Format format);

  void Forward(Device device, int frame, const Blob& input);
  const Blob& terms(int frame) const { return normalizes() ? frames_[frame].normalized : frames_[frame].convolved; }

  // Before Backward, the caller writes the gradient of a frame's terms to the data of this blob.
  Blob& gradient() { return gradient_; }
  // Adds to the parameters' diffs, and overwrites `input_gradient` unless that is null.
  void Backward(Device device, int frame, const Blob& input, Buffer* input_gradient);

 private:
  struct Frame {
    Blob convolved;
    Blob normalized;
    BatchNormalizer normalizer;
  };

  bool normalizes() const { return settings_.normalizes; }
  Blob& Parameter(ParameterId id) const { return *layer_.blobs()[first_parameter_ + id]; }
  bool Learns(ParameterId id) const { return layer_.param_propagate_down(first_parameter_ + id); }
  ConvolutionProblem Convolution(Device device, const Blob& input) const;
  BatchNormProblem Normalization();

  const Layer& layer_;
  LayerContext& context_;
  BankSettings settings_;
  int first_parameter_;
  ConvolutionGeometry geometry_;
  std::deque<Frame> frames_;
  Blob gradient_;
  Convolver convolver_;
  Blob weight_sum_{Shape{1}};  // The statistics are stored as averages, so this is always 1.
};

}  // namespace framework::darknet

#include "framework/net/plan/folding.hpp"

#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/kit/launch.hpp"
#include "framework/net/plan/folding_kernels.hpp"

namespace framework {

void FoldedParameters::Update(Device device, const ConvolutionRole& convolution, const NormalizationRole& normalization,
                              const ChannelAffineRole& affine) {
  const Blob& master = *convolution.weights.blob;
  derivation_.Prepare(device, weights_, master.shape(), Format{});
  derivation_.Prepare(device, bias_, {master.num()}, Format{});

  std::vector<const Blob*> sources{&master,
                                   convolution.bias.blob,
                                   normalization.mean_sum,
                                   normalization.variance_sum,
                                   normalization.weight_sum,
                                   affine.scale.blob,
                                   affine.shift.blob};
  std::erase(sources, nullptr);
  derivation_.Update(device, sources, [=, this] {
    const auto result = [device](const Blob& blob) {
      return static_cast<float*>(blob.data_buffer()->Overwrite(device));
    };
    Launch(device, Indices{weights_.count()},
           FoldNormalization{.weights = convolution.weights.data(device),
                             .bias = convolution.bias.data(device),
                             .filter_size = weights_.count(1),
                             .mean_sum = normalization.mean_sum->data(device),
                             .variance_sum = normalization.variance_sum->data(device),
                             .weight_sum = normalization.weight_sum->data(device),
                             .eps = normalization.eps,
                             .gamma = affine.scale.data(device),
                             .beta = affine.shift.data(device),
                             .folded_weights = result(weights_),
                             .folded_bias = result(bias_)});
  });
}

}  // namespace framework

#include "framework/net/plan/folding.hpp"

#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/core/recording.hpp"
#include "framework/kit/launch.hpp"
#include "framework/net/plan/folding_kernels.hpp"

namespace framework {

void FoldedParameters::Update(Device device, const ConvolutionRole& convolution, const NormalizationRole& normalization,
                              const ChannelAffineRole& affine, bool only_scales) {
  const Blob& master = *convolution.weights.blob;
  derivation_.Prepare(device, weights_, only_scales ? Shape{master.num()} : master.shape(), Format{});
  derivation_.Prepare(device, bias_, {master.num()}, Format{});

  std::vector<const Blob*> sources{&master,
                                   convolution.bias.blob,
                                   normalization.mean_sum,
                                   normalization.variance_sum,
                                   normalization.weight_sum,
                                   affine.scale.blob,
                                   affine.shift.blob};
  std::erase(sources, nullptr);
  derivation_.Update(device, sources, [=, this, &master] {
    // Weights that the GPU does not have yet are folded on the host, so that it never needs their fp32 form.
    const bool is_on_host = Recording::Active() == nullptr && !master.data_buffer()->IsCurrentOn(device);
    const Device where = is_on_host ? Device::kCpu : device;
    const auto result = [where](const Blob& blob) { return static_cast<float*>(blob.data_buffer()->Overwrite(where)); };
    Launch(where, Indices{weights_.count()},
           FoldNormalization{.weights = only_scales ? nullptr : convolution.weights.data(where),
                             .bias = convolution.bias.data(where),
                             .filter_size = weights_.count(1),
                             .mean_sum = normalization.mean_sum->data(where),
                             .variance_sum = normalization.variance_sum->data(where),
                             .weight_sum = normalization.weight_sum->data(where),
                             .stores_inverse_deviation = normalization.stores_inverse_deviation,
                             .eps = normalization.eps,
                             .gamma = affine.scale.data(where),
                             .beta = affine.shift.data(where),
                             .folded_weights = result(weights_),
                             .folded_bias = result(bias_)});
  });
}

}  // namespace framework

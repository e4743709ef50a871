#include "framework/layers/vision/folding.hpp"

#include <vector>

#include "framework/compute/launch.hpp"
#include "framework/layers/vision/folding_kernels.hpp"

namespace framework {

void FoldedParameters::Update(Device device, const Layer& convolution, const Layer& batch_norm, const Layer* scale) {
  const Blob& master = *convolution.blobs()[0];
  derivation_.Prepare(weights_, master.shape(), Format{});
  derivation_.Prepare(bias_, {master.num()}, Format{});
  std::vector<const Blob*> sources;
  for (const Layer* layer : {&convolution, &batch_norm, scale}) {
    if (layer == nullptr) continue;
    for (const auto& blob : layer->blobs()) sources.push_back(blob.get());
  }
  derivation_.Update(device, sources, [this, device, &convolution, &batch_norm, scale] {
    const auto values = [device](const Layer* layer, int index) {
      return layer != nullptr && index < std::ssize(layer->blobs()) ? layer->blobs()[index]->data(device) : nullptr;
    };
    const auto result = [device](const Blob& blob) {
      return static_cast<float*>(blob.data_buffer()->Overwrite(device));
    };
    Launch(device, Indices{weights_.count()},
           FoldNormalization{.weights = values(&convolution, 0),
                             .bias = values(&convolution, 1),
                             .filter_size = weights_.count(1),
                             .mean_sum = values(&batch_norm, 0),
                             .variance_sum = values(&batch_norm, 1),
                             .weight_sum = values(&batch_norm, 2),
                             .eps = batch_norm.param().batch_norm_param().eps(),
                             .gamma = values(scale, 0),
                             .beta = values(scale, 1),
                             .folded_weights = result(weights_),
                             .folded_bias = result(bias_)});
  });
}

}  // namespace framework

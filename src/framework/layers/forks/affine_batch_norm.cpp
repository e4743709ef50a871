#include "framework/layers/forks/affine_batch_norm.hpp"

#include <algorithm>

namespace framework {

Traits AffineBatchNormLayer::traits() const {
  const NormalizationRole normalization = Normalization();
  const bool reads_bottom = normalization.uses_batch_statistics || normalization.affine->scale.learns;
  return {.types = Types::kAny,
          .layouts = Layouts::kAny,
          .formatted_tops = 1,
          .backward_reads = reads_bottom ? Reads::kBottom : Reads::kNothing,
          .in_place = true,
          .replayable = true};
}

void AffineBatchNormLayer::Reshape(const Blobs& bottom, const Blobs& top) {
  const std::int64_t channels = blobs()[0]->count();
  if (bottom[0]->channels() != channels) {
    Fail(Describe(bottom, 0), " has ", bottom[0]->channels(), " channels, but the parameters are for ", channels);
  }
  top[0]->ReshapeLike(*bottom[0]);
}

void AffineBatchNormLayer::Forward(Device device, const Blobs& bottom, const Blobs& top) {
  normalizer_.Forward(device, Problem(), workspace(), *bottom[0], nullptr, *top[0]);
}

void AffineBatchNormLayer::Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                                    const Blobs& bottom) {
  normalizer_.Backward(
      device, Problem(), workspace(), *bottom[0], nullptr,
      {.y = top[0]->diff_buffer().get(), .x = propagate_down[0] ? bottom[0]->diff_buffer().get() : nullptr});
}

std::unique_ptr<Blob> AffineBatchNormLayer::PrivateBlob(const Shape& shape, float value) {
  auto blob = std::make_unique<Blob>(shape);
  std::ranges::fill(blob->mutable_values(), value);
  return blob;
}

BatchNormProblem AffineBatchNormLayer::Problem() const {
  const NormalizationRole normalization = Normalization();
  return {.normalization = normalization, .affine = *normalization.affine};
}

}  // namespace framework

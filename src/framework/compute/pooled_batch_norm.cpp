#include "framework/compute/pooled_batch_norm.hpp"

#include "framework/compute/pooled_batch_norm_kernels.hpp"
#include "framework/kit/launch.hpp"

namespace framework {
namespace {

template <class Function>
void WithTypeAndSide(DataType type, const HalvingPoolingRole& pooling, const Function& function) {
  WithType(type, [&]<class T>() {
    pooling.rows->kernel == 2 ? function.template operator()<T, 2>() : function.template operator()<T, 3>();
  });
}

PoolingGeometry GeometryOf(Device device, const HalvingPoolingRole& pooling, const Blob& x) {
  return PoolingGeometry::Of(x.num(), x.channels(), x.format(device).layout, *pooling.rows, *pooling.columns);
}

}  // namespace

void PooledBatchNormalizer::Forward(Device device, Workspace& workspace, const Blob& x, Blob& y) {
  if (x.count() == 0) return;
  chosen_x_.ReshapeLike(y);
  chosen_x_.data_buffer()->SetFormat(device, y.format(device));
  chosen_.Resize(y.count());
  gradient_moments_.Resize(x.channels());
  terms_.Resize(4 * x.channels());
  normalizer_.FindMoments(device, problem_.normalization, workspace, x);
  const PoolingGeometry geometry = GeometryOf(device, pooling_, x);
  WithTypeAndSide(x.format(device).type, pooling_, [&]<class T, int kSide>() {
    T* chosen_x = static_cast<T*>(chosen_x_.data_buffer()->Overwrite(device));
    Launch(device, geometry.top,
           PoolBySignOfScale<T, kSide>{geometry, problem_.affine.scale.data(device), x.data<T>(device), chosen_x,
                                       chosen_.Overwrite(device)});
    Launch(device, Channels{y.ExtentAround(1, device)},
           NormalizeBatch<T, activations::Relu>{normalizer_.NormalizationOn(device, problem_.affine), chosen_x, nullptr,
                                                relu_, nullptr, static_cast<T*>(y.data_buffer()->Overwrite(device))});
  });
}

void PooledBatchNormalizer::Backward(Device device, Workspace& workspace, const Blob& x,
                                     const BatchNormGradients& gradients) {
  if (x.count() == 0) return;
  const Normalization normalization = normalizer_.NormalizationOn(device, problem_.affine);
  const std::int64_t channels = x.channels();
  WithTypeAndSide(x.format(device).type, pooling_, [&]<class T, int kSide>() {
    const auto read = [device](Buffer* buffer) {
      return buffer != nullptr ? static_cast<const T*>(buffer->Read(device)) : nullptr;
    };
    T* g = workspace.Temporary<T>(device, chosen_x_.count());
    GradientMoments* moments = gradient_moments_.Overwrite(device);
    Launch(device, ChannelSums{chosen_x_.ExtentAround(1, device), &workspace},
           SumGradients<T, DerivativeFromSign>{
               {normalization, chosen_x_.data<T>(device), read(gradients.y), read(gradients.second_y), {relu_}},
               static_cast<double>(channels) / static_cast<double>(x.count()),
               g,
               problem_.affine.scale.mutable_diff(device),
               problem_.affine.shift.mutable_diff(device),
               moments});
    if (gradients.x == nullptr) return;
    float* first = terms_.Overwrite(device);
    const GradientTerms terms{first, first + channels, first + 2 * channels, first + 3 * channels};
    Launch(device, Indices{channels}, GatherGradientTerms{normalization, moments, terms});
    const NormalizePooledGradient<T, kSide> kernel{
        {GeometryOf(device, pooling_, x), g, chosen_.Read(device), static_cast<T*>(gradients.x->Overwrite(device))},
        terms,
        x.data<T>(device)};
    Launch(device, kernel.Domain(), kernel);
  });
}

}  // namespace framework

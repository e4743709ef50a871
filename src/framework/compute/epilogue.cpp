#include "framework/compute/epilogue.hpp"

#include "framework/compute/bias.hpp"
#include "framework/compute/epilogue_kernels.hpp"
#include "framework/compute/launch.hpp"

namespace framework {

void Epilogue::Forward(Device device, const Extent& extent, Blob& top) const {
  if (empty()) return;
  WithType(top.format(device).type, [&]<class T>() {
    Launch(device, Channels{extent},
           ApplyEpilogue<T>{.bias = bias != nullptr ? bias->data(device) : nullptr,
                            .residual = residual != nullptr ? residual->data<T>(device) : nullptr,
                            .negative_slope = negative_slope.value_or(1),
                            .y = top.mutable_data<T>(device)});
  });
}

void Epilogue::Backward(Device device, const Extent& extent, Blob& top, Workspace& workspace) const {
  if (!negative_slope) {
    if (bias != nullptr) AddBiasGradient(device, top, extent, *bias, workspace);
    return;
  }
  const float slope = *negative_slope;
  float* bias_gradient = bias != nullptr ? bias->mutable_diff(device) : nullptr;
  WithType(top.format(device).type, [&]<class T>() {
    Launch(device, ChannelSums{extent, &workspace},
           RectifyGradient<T>{{}, top.data<T>(device), top.mutable_diff<T>(device), slope, bias_gradient});
  });
}

}  // namespace framework

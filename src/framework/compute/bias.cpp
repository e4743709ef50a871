#include "framework/compute/bias.hpp"

#include "framework/kit/arithmetic.hpp"
#include "framework/kit/launch.hpp"

namespace framework {

void AddBias(Device device, const Blob& bias, const Extent& extent, Blob& top) {
  WithType(top.format(device).type, [&]<class T>() {
    T* y = top.mutable_data<T>(device);
    Launch(device, Channels{extent}, ScaleAndShift<T>{.x = y, .scale = nullptr, .shift = bias.data(device), .y = y});
  });
}

void AddBiasGradient(Device device, const Blob& top, const Extent& extent, Blob& bias, Workspace& workspace) {
  WithType(top.format(device).type, [&]<class T>() {
    Launch(device, ChannelSums{extent, &workspace},
           ScaleAndShiftGradients<T>{{}, top.diff<T>(device), nullptr, nullptr, bias.mutable_diff(device)});
  });
}

}  // namespace framework

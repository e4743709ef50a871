#include "framework/compute/epilogue.hpp"

#include "framework/compute/epilogue_kernels.hpp"
#include "framework/core/buffer.hpp"
#include "framework/kit/launch.hpp"

namespace framework {

void Epilogue::Apply(Device device, const Extent& extent, Buffer& from, Buffer& y) const {
  if (empty() && &from == &y) return;
  WithType(y.format(device).type, [&]<class T>() {
    WithFunction(activation, [&]<class Function>(const Function& function) {
      Launch(device, Channels{extent},
             ApplyEpilogue<T, Function>{.x = static_cast<const T*>(from.Read(device)),
                                        .bias = bias != nullptr ? bias->data(device) : nullptr,
                                        .residual = residual != nullptr ? residual->data<T>(device) : nullptr,
                                        .function = function,
                                        .y = static_cast<T*>(y.Overwrite(device))});
    });
  });
}

void EpilogueBackward(Device device, const Extent& extent, const Activation& activation, const Blob& seen, Blob& top,
                      float* bias_gradient, Workspace& workspace) {
  WithType(top.format(device).type, [&]<class T>() {
    const T* values = activation.backward_reads() == Reads::kNothing ? nullptr : seen.data<T>(device);
    WithFunction(activation, [&]<class Function>(const Function& function) {
      Launch(device, ChannelSums{extent, &workspace},
             EpilogueGradient<T, Function>{{}, values, top.mutable_diff<T>(device), function, bias_gradient});
    });
  });
}

}  // namespace framework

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
                                        .residual_comes_last = residual_comes_last,
                                        .y = static_cast<T*>(y.Overwrite(device))});
    });
  });
}

void EpilogueBackward(Device device, const Extent& extent, const Activation& activation, const Blob& seen,
                      const EpilogueGradients& gradients, Workspace& workspace) {
  WithType(gradients.y->format(device).type, [&]<class T>() {
    const auto read = [device](Buffer* buffer) {
      return buffer != nullptr ? static_cast<const T*>(buffer->Read(device)) : nullptr;
    };
    const T* values = activation.backward_reads() == Reads::kNothing ? nullptr : seen.data<T>(device);
    const T* dy = read(gradients.y);
    const T* second_dy = read(gradients.second_y);
    Buffer* result = gradients.before_activation;
    T* g = result != nullptr ? static_cast<T*>(result->Overwrite(device)) : nullptr;
    WithFunction(activation, [&]<class Function>(const Function& function) {
      Launch(device, ChannelSums{extent, &workspace},
             EpilogueGradient<T, Function>{{}, values, dy, second_dy, function, g, gradients.bias, gradients.sums});
    });
  });
}

}  // namespace framework

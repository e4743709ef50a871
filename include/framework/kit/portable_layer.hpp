// The base of layers whose one body serves both devices, by launching kernels.
#pragma once

#include <vector>

#include "framework/kit/context.hpp"
#include "framework/kit/launch.hpp"
#include "framework/layer.hpp"

namespace framework {

class PortableLayer : public Layer {
 public:
  bool takes_fp16() const override { return true; }  // WithType dispatches over every element type.

  void Forward_cpu(const Blobs& bottom, const Blobs& top) final { Forward(Device::kCpu, bottom, top); }
  void Forward_gpu(const Blobs& bottom, const Blobs& top) final { Forward(Device::kGpu, bottom, top); }
  void Backward_cpu(const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) final {
    Backward(Device::kCpu, top, propagate_down, bottom);
  }
  void Backward_gpu(const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) final {
    Backward(Device::kGpu, top, propagate_down, bottom);
  }

 protected:
  virtual void Forward(Device device, const Blobs& bottom, const Blobs& top) = 0;
  // This is called only if a bottom or a parameter needs its gradient. A layer with one bottom and no parameters can
  // therefore ignore `propagate_down`.
  virtual void Backward(Device /*device*/, const Blobs& top, const std::vector<bool>& propagate_down,
                        const Blobs& bottom) {
    Layer::Backward_cpu(top, propagate_down, bottom);
  }
};

}  // namespace framework

// The base of layers whose one body serves both devices, by launching kernels.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/compute/launch.hpp"
#include "framework/layer.hpp"
#include "framework/layers/context.hpp"

namespace framework {

// The bytes that a layer holds on the GPU, besides its blobs and parameters.
struct Footprint {
  std::int64_t fixed = 0;      // Such as weights in another format.
  std::int64_t per_batch = 0;  // Such as what it saves for the backward pass.
};

class PortableLayer : public Layer {
 public:
  // For the blobs' present shapes and formats. Only what can be large needs counting.
  virtual Footprint footprint(const Blobs& /*bottom*/, const Blobs& /*top*/) const { return {}; }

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
  // Called only if a bottom or a parameter needs its gradient: with one bottom and no parameters, that bottom does.
  virtual void Backward(Device /*device*/, const Blobs& top, const std::vector<bool>& propagate_down,
                        const Blobs& bottom) {
    Layer::Backward_cpu(top, propagate_down, bottom);
  }
};

}  // namespace framework

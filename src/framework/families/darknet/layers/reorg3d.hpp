// The Reorg3D layer, declared here so that Reorg can derive from it.
#pragma once

#include <vector>

#include "framework/families/darknet/layers/image_layer.hpp"

namespace framework::darknet {

class Reorg3DLayer : public ImageLayer {
 protected:
  void Reshape(const Blobs& bottom, const Blobs& top) override;

  int stride() const { return static_cast<int>(param().reorg_param().stride()); }

 private:
  void Forward(Device device, const Blobs& bottom, const Blobs& top) final;
  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) final;

  // The shape in which the kernel reads the bottom.
  virtual Images FineImages(const Blob& bottom, Device device) const { return ImagesOf(bottom, device); }
};

}  // namespace framework::darknet

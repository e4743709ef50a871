// Reorg3D is space-to-depth: it moves each block of stride x stride pixels into the channels. With a stride s, (N, C,
// H, W) becomes (N, C s s, H / s, W / s).
#include "framework/families/darknet/layers/reorg3d.hpp"

#include <algorithm>

#include "framework/families/darknet/layers/reorg3d_kernels.hpp"

namespace framework::darknet {

void Reorg3DLayer::Reshape(const Blobs& bottom, const Blobs& top) {
  RequireImages(bottom);
  const Blob& x = *bottom[0];
  const std::int64_t s = param().reorg_param().stride();
  if (s == 0 || s > std::min(x.height(), x.width()) || x.height() % s != 0 || x.width() % s != 0) {
    FailField("reorg_param.stride", " is ", s, "; it has to divide the height and width of ", Describe(bottom, 0));
  }
  top[0]->Reshape({x.num(), Count({x.channels(), s, s}), x.height() / s, x.width() / s});
}

void Reorg3DLayer::Forward(Device device, const Blobs& bottom, const Blobs& top) {
  const Images fine = FineImages(*bottom[0], device);
  WithType(top[0]->format(device).type, [&]<class T>() {
    Launch(device, fine,
           MoveBlocks<T>{fine, stride(), true, bottom[0]->data<T>(device), top[0]->mutable_data<T>(device)});
  });
}

void Reorg3DLayer::Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                            const Blobs& bottom) {
  const Images fine = FineImages(*bottom[0], device);
  WithType(top[0]->format(device).type, [&]<class T>() {
    Launch(device, fine,
           MoveBlocks<T>{fine, stride(), false, top[0]->diff<T>(device), bottom[0]->mutable_diff<T>(device)});
  });
}

REGISTER_LAYER("Reorg3D", Reorg3DLayer);

}  // namespace framework::darknet

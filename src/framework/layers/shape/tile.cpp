// Tile concatenates `tiles` copies of its bottom along one axis.
#include "framework/layers/shape/tile.hpp"

#include "framework/compute/memory_order.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

class TileLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.types = Types::kAny, .layouts = Layouts::kAny, .backward_reads = Reads::kNothing, .replayable = true};
  }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    if (tiles() >= 1) return;
    FailField("tile_param.tiles", " is ", param().tile_param().has_tiles() ? Text(tiles()) : "missing",
              "; use 1 or more");
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    axis_ = Axis("tile_param.axis", param().tile_param().axis(), *bottom[0]);
    Shape shape = bottom[0]->shape();
    shape[axis_] = Count({shape[axis_], tiles()});
    top[0]->Reshape(shape);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, Indices{top[0]->count()},
             RepeatBlocks<T>{Block(*bottom[0], device), tiles(), bottom[0]->data<T>(device),
                             top[0]->mutable_data<T>(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, Indices{bottom[0]->count(), tiles()},
             AddRepeats<T>{Block(*bottom[0], device), tiles(), top[0]->diff<T>(device),
                           bottom[0]->mutable_diff<T>(device)});
    });
  }

  std::int64_t tiles() const { return param().tile_param().tiles(); }
  std::int64_t Block(const Blob& bottom, Device device) const {
    return bottom.shape(axis_) * StrideOf(bottom, axis_, device);
  }

  int axis_ = 1;
};
REGISTER_LAYER("Tile", TileLayer);

}  // namespace
}  // namespace framework

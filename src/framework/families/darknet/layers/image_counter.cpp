// ImageCounter counts the images that a net has been trained on. In TRAIN, each forward pass adds the batch size of its
// bottom on all ranks, and the optional top receives the count. Without a bottom the layer only stores the count.
#include "framework/families/darknet/layers/image_counter.hpp"

#include "framework/core/ranks.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::darknet {
namespace {

class ImageCounterLayer final : public PortableLayer {
  Arity arity() const override { return {0, 1, 0, param().bottom_size()}; }
  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .formatted_tops = 0,
            .backward_reads = Reads::kNothing,
            .replayable = true};
  }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    AddStatistic({2}, /*depends_on_batches=*/false);
  }

  void Reshape(const Blobs& /*bottom*/, const Blobs& top) override {
    if (!top.empty()) top[0]->Reshape({});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    if (bottom.empty()) return;
    Launch(device, Indices{1},
           CountImages{phase() == caffe::TRAIN ? bottom[0]->num() * ranks_ : 0, blobs()[0]->mutable_data(device),
                       top.empty() ? nullptr : top[0]->mutable_data(device)});
  }

  int ranks_ = CurrentRanks().count;
};
REGISTER_LAYER("ImageCounter", ImageCounterLayer);

}  // namespace
}  // namespace framework::darknet

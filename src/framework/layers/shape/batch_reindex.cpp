// BatchReindex selects, reorders or repeats the items of a batch: y[i] = x[indices[i]]. The bottoms are x (N, ...) and
// the indices (M), and the top is (M, ...).
#include "framework/layers/shape/batch_reindex.hpp"

#include "framework/compute/copy.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/shape/item_selection.hpp"

namespace framework {
namespace {

class BatchReindexLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }
  bool HasGradient(int bottom) const override { return bottom == 0; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (bottom[0]->num_axes() == 0) Fail(Describe(bottom, 0), " has no axis of items");
    if (bottom[1]->num_axes() != 1) Fail(Describe(bottom, 1), " holds the indices, so it has to have one axis");
    ResetRows(rows_, bottom[1]->count());
    top[0]->Reshape(WithItems(bottom[0]->shape(), rows_.size()));
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const IndexGuard guard = context().Guard(device, *this, "index", bottom[0]->num(),
                                             "the second bottom has to name items of the first, counting from 0");
    std::int64_t* rows = rows_.Overwrite(device);
    Launch(device, Indices{rows_.size()}, CheckRowIndices{bottom[1]->data(device), guard, rows});
    Launch(device, Indices{top[0]->count()},
           GatherRows{rows, top[0]->count(1), bottom[0]->data(device), top[0]->mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    const std::int64_t width = top[0]->count(1);
    Fill(device, *bottom[0]->diff_buffer(), 0);
    Launch(device, Indices{width, rows_.size()},
           ScatterRows{rows_.Read(device), rows_.size(), width, top[0]->diff(device), bottom[0]->mutable_diff(device)});
  }

  Array<std::int64_t> rows_;
};
REGISTER_LAYER("BatchReindex", BatchReindexLayer);

}  // namespace
}  // namespace framework

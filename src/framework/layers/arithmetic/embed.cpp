// Embed looks up a row of a learned (input_dim, num_output) table for each id in its bottom, and may add a bias. That
// equals an InnerProduct of one-hot vectors. The top has the bottom's shape and a further axis of num_output.
#include "framework/layers/arithmetic/embed.hpp"

#include <utility>

#include "framework/compute/bias.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

class EmbedLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    if (width() == 0) FailField("embed_param.num_output", " is 0 or missing; use 1 or more");
    if (fields().input_dim() == 0) FailField("embed_param.input_dim", " is 0 or missing; use the number of ids");
    AddParameter({fields().input_dim(), width()}, fields().weight_filler());
    if (fields().bias_term()) AddParameter({width()}, fields().bias_filler());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    Shape shape = bottom[0]->shape();
    shape.push_back(width());
    top[0]->Reshape(shape);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const Extent rows{bottom[0]->count(), width()};
    Launch(device, Lines{rows},
           LookUpRows{bottom[0]->data(device), Guard(device), blobs()[0]->data(device), top[0]->mutable_data(device)});
    if (fields().bias_term()) AddBias(device, *blobs()[1], rows, *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    const std::int64_t count = bottom[0]->count();
    if (fields().bias_term() && param_propagate_down(1)) {
      AddBiasGradient(device, *top[0], {count, width()}, *blobs()[1], workspace());
    }
    if (!param_propagate_down(0)) return;
    Launch(device, Indices{top[0]->count()},
           AddRowGradients{SortedLookups(device, *bottom[0]), count, top[0]->diff(device), width(),
                           blobs()[0]->mutable_diff(device)});
  }

  // Merge-sorts the lookups by row. The result lies in the workspace.
  const Lookup* SortedLookups(Device device, const Blob& ids) const {
    const std::int64_t count = ids.count();
    auto* lookups = workspace().Temporary<Lookup>(device, 2 * count);
    Lookup* spare = lookups + count;
    Launch(device, Indices{count}, ListLookups{ids.data(device), Guard(device), lookups});
    for (std::int64_t run = 1; run < count; run *= 2) {
      Launch(device, Indices{count, 8}, MergeLookups{lookups, count, run, spare});
      std::swap(lookups, spare);
    }
    return lookups;
  }

  IndexGuard Guard(Device device) const {
    return context().Guard(device, *this, "id", fields().input_dim(),
                           "number the ids from 0, or raise embed_param.input_dim");
  }

  const caffe::EmbedParameter& fields() const { return param().embed_param(); }
  std::int64_t width() const { return fields().num_output(); }
};
REGISTER_LAYER("Embed", EmbedLayer);

}  // namespace
}  // namespace framework

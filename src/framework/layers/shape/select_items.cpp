// BatchReindex and Filter: a new batch from some of the items of another.
#include <algorithm>
#include <vector>

#include "framework/compute/copy.hpp"
#include "framework/core/units.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/shape/gather_kernels.hpp"

namespace framework {
namespace {

Shape WithItems(Shape shape, std::int64_t items) {
  shape[0] = items;
  return shape;
}

// Rows from before a change of shape could lead a backward pass out of bounds.
void ResetRows(Array<std::int64_t>& rows, std::int64_t size) {
  rows.Resize(size);
  std::fill_n(rows.Overwrite(Device::kCpu), size, -1);
}

// Item i of the top is the item of the first bottom that element i of the second names.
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
    Launch(device, Indices{rows_.size()}, AdmitRows{bottom[1]->data(device), guard, rows});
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

// Keeps the items whose selector, the last bottom, is not zero. The tops' shapes depend on its values, so the host has
// to read it, and the layer cannot be replayed.
class FilterLayer final : public PortableLayer {
  Arity arity() const override { return {.min_bottoms = 2, .min_tops = 1}; }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int bottom) const override { return bottom < param().top_size(); }

  void LayerSetUp(const Blobs& bottom, const Blobs& top) override {
    if (bottom.size() == top.size() + 1) return;
    Fail("it has ", Plural(std::ssize(bottom), "bottom"), " and ", Plural(std::ssize(top), "top"),
         "; give a top for each bottom but the last, which is the selector");
  }

  // Only a forward pass looks at the selector. Before the first, every item counts as kept.
  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const int last = static_cast<int>(top.size());
    const Blob& selector = *bottom[last];
    if (selector.num_axes() == 0 || selector.count(1) != 1) {
      Fail(Describe(bottom, last), " is the selector, so it has to have one value for each item");
    }
    for (int i = 0; i < last; ++i) {
      if (bottom[i]->num_axes() == 0 || bottom[i]->num() != selector.num()) {
        Fail(Describe(bottom, i), " has to have as many items as the selector, ", Describe(bottom, last));
      }
      top[i]->Reshape(WithItems(bottom[i]->shape(), std::min(kept_, selector.num())));
    }
    sources_.Resize(selector.num());
    if (places_.size() != selector.num()) ResetRows(places_, selector.num());
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const float* selector = bottom.back()->cpu_data();
    std::int64_t* sources = sources_.Overwrite(Device::kCpu);
    std::int64_t* places = places_.Overwrite(Device::kCpu);
    kept_ = 0;
    for (std::int64_t item = 0; item < places_.size(); ++item) {
      places[item] = selector[item] != 0 ? kept_ : -1;
      if (selector[item] != 0) sources[kept_++] = item;
    }
    for (std::size_t i = 0; i < top.size(); ++i) {
      top[i]->Reshape(WithItems(bottom[i]->shape(), kept_));
      Launch(
          device, Indices{top[i]->count()},
          GatherRows{sources_.Read(device), top[i]->count(1), bottom[i]->data(device), top[i]->mutable_data(device)});
    }
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    for (std::size_t i = 0; i < top.size(); ++i) {
      if (!propagate_down[i]) continue;
      Launch(device, Indices{bottom[i]->count()},
             GatherRows{places_.Read(device), top[i]->count(1), top[i]->diff(device), bottom[i]->mutable_diff(device)});
    }
  }

  std::int64_t kept_ = kMaxCount;
  Array<std::int64_t> sources_;  // For each item of a top, where it is in the bottom.
  Array<std::int64_t> places_;   // The reverse, or -1.
};
REGISTER_LAYER("Filter", FilterLayer);

}  // namespace
}  // namespace framework

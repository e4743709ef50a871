// Filter copies each bottom but the last to a top, keeping only the items whose value in the last bottom, the selector,
// is not zero. The tops' shapes depend on the selector's values, so the host has to read them, and the layer cannot be
// replayed in a CUDA graph.
#include <algorithm>
#include <vector>

#include "framework/core/units.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/shape/item_selection.hpp"

namespace framework {
namespace {

class FilterLayer final : public PortableLayer {
  Arity arity() const override { return {.min_bottoms = 2, .min_tops = 1}; }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int bottom) const override { return bottom < param().top_size(); }

  void LayerSetUp(const Blobs& bottom, const Blobs& top) override {
    if (bottom.size() == top.size() + 1) return;
    Fail("it has ", Plural(std::ssize(bottom), "bottom"), " and ", Plural(std::ssize(top), "top"),
         "; give a top for each bottom but the last, which is the selector");
  }

  // Only a forward pass reads the selector. Until the first pass, the tops have room for every item.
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
    if (destinations_.size() != selector.num()) ResetRows(destinations_, selector.num());
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const float* selector = bottom.back()->cpu_data();
    std::int64_t* sources = sources_.Overwrite(Device::kCpu);
    std::int64_t* destinations = destinations_.Overwrite(Device::kCpu);
    kept_ = 0;
    for (std::int64_t item = 0; item < destinations_.size(); ++item) {
      destinations[item] = selector[item] != 0 ? kept_ : -1;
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
             GatherRows{destinations_.Read(device), top[i]->count(1), top[i]->diff(device),
                        bottom[i]->mutable_diff(device)});
    }
  }

  std::int64_t kept_ = kMaxCount;
  Array<std::int64_t> sources_;       // For each item of a top, its index in the bottom.
  Array<std::int64_t> destinations_;  // For each item of a bottom, its index in the top, or -1.
};
REGISTER_LAYER("Filter", FilterLayer);

}  // namespace
}  // namespace framework

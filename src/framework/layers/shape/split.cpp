// Split copies its bottom to each of its tops, and sums their gradients. The net inserts one wherever a blob has
// several consumers.
#include "framework/layers/shape/split.hpp"

#include "framework/compute/copy.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework {
namespace {

class SplitLayer final : public PortableLayer {
  Arity arity() const override { return {.min_bottoms = 1, .max_bottoms = 1, .min_tops = 1}; }
  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .backward_reads = Reads::kNothing,
            .tops_alias_bottom = true,
            .replayable = true};
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    for (Blob* copy : top) copy->ReshapeLike(*bottom[0]);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    for (Blob* copy : top) CopyData(device, *bottom[0], *copy);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    if (top.size() == 1) {
      CopyDiff(device, *top[0], *bottom[0]);
      return;
    }
    WithType(bottom[0]->format(device).type, [&]<class T>() {
      T* sum = bottom[0]->mutable_diff<T>(device);
      const Elements all{bottom[0]->count()};
      if (top.size() == 2) {
        return Launch(device, all,
                      WeightedSum<T>{.out = sum, .a = top[0]->diff<T>(device), .b = top[1]->diff<T>(device)});
      }
      for (std::size_t next = 0; next < top.size();) {
        SumOfArrays<T> kernel{.out = sum, .inputs = {next == 0 ? nullptr : sum}};
        for (const T*& input : kernel.inputs) {
          if (input == nullptr && next < top.size()) input = top[next++]->diff<T>(device);
        }
        Launch(device, all, kernel);
      }
    });
  }
};
REGISTER_LAYER("Split", SplitLayer);

}  // namespace

caffe::LayerParameter DeclareSplit(const std::string& name, const std::string& bottom, caffe::Phase phase) {
  caffe::LayerParameter param;
  param.set_name(name);
  param.set_type("Split");
  param.set_phase(phase);
  param.add_bottom(bottom);
  return param;
}

bool IsSplit(const Layer& layer) { return layer.type() == "Split"; }

}  // namespace framework

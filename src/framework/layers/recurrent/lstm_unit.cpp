// LSTMUnit computes one step of an LSTM, for nets that are unrolled by hand. cells.hpp has the formulas.
//
// The bottoms are the previous c (1, N, H), the pre-activations of the four gates (1, N, 4H), and cont (1, N). The tops
// are the next c and h, both (1, N, H).
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/recurrent/cells.hpp"

namespace framework {
namespace {

class LstmUnitLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(3, 2); }
  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }
  bool HasGradient(int bottom) const override { return bottom != 2; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Blob& c = *bottom[0];
    if (c.num_axes() != 3 || c.num() != 1) Fail(Describe(bottom, 0), " has to be 1 x streams x units");
    if (const Shape sums = {1, c.shape(1), LstmCell::kGates * c.shape(2)}; bottom[1]->shape() != sums) {
      Fail(Describe(bottom, 1), " has to be ", ToString(sums), ": four gates for each unit of ", Describe(bottom, 0));
    }
    if (bottom[2]->count() != c.shape(1)) {
      Fail(Describe(bottom, 2), " has to be ", ToString({1, c.shape(1)}), ": a 0 or 1 for each stream of ",
           Describe(bottom, 0));
    }
    for (Blob* result : top) result->ReshapeLike(c);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Launch(device, Indices{top[0]->count(), kCellCost},
           LstmStep{CellOf(device, bottom), top[0]->mutable_data(device), {top[1]->mutable_data(device)}});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    const auto gradient = [&](int i) { return propagate_down[i] ? bottom[i]->mutable_diff(device) : nullptr; };
    Launch(device, Indices{top[0]->count(), kCellCost},
           LstmStepGradient{
               CellOf(device, bottom), top[0]->diff(device), {top[1]->diff(device)}, gradient(0), gradient(1)});
  }

  static LstmCell CellOf(Device device, const Blobs& bottom) {
    return {bottom[1]->data(device), bottom[0]->data(device), {bottom[2]->data(device), bottom[0]->shape(2)}};
  }
};
REGISTER_LAYER("LSTMUnit", LstmUnitLayer);

}  // namespace
}  // namespace framework

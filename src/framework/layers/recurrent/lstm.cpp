// Long short-term memory: a whole sequence, or a single step for nets that are unrolled by hand.
#include "framework/kit/array.hpp"
#include "framework/layers/recurrent/recurrent_layer.hpp"

namespace framework {
namespace {

class LstmLayer final : public RecurrentLayer {
 public:
  LstmLayer() : RecurrentLayer(LstmCell::kGates, /*states=*/2) {}

 private:
  static constexpr int kCellState = 1;

  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    RecurrentLayer::Reshape(bottom, top);
    c_.Resize((steps() + 1) * units().count);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const std::int64_t size = units().count;
    float* c = c_.Overwrite(device);
    Launch(device, units(), CarryState{InitialState(bottom, kCellState).data(device), c});
    RunSteps(device, bottom, top, *top[0], [&](std::int64_t step, const float* sums, const StepOutput& output) {
      const LstmCell cell{sums, c + step * size, ContinuationAt(device, bottom, step)};
      Launch(device, units(), LstmStep{cell, c + (step + 1) * size, output});
    });
    Launch(device, units(), CarryState{c + steps() * size, FinalState(top, kCellState).mutable_data(device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    const float* c = c_.Read(device);
    float* dc = StartStateGradient(device, top, kCellState);
    RunStepsBack(device, top, propagate_down, bottom, *top[0],
                 [&](std::int64_t step, const float* sums, const StepGradient& dh, float* d_sums) {
                   const LstmCell cell{sums, c + step * units().count, ContinuationAt(device, bottom, step)};
                   Launch(device, units(), LstmStepGradient{cell, dc, dh, dc, d_sums});
                 });
    if (float* d_initial = InitialStateGradient(device, propagate_down, bottom, kCellState)) {
      Launch(device, units(), CarryState{dc, d_initial});
    }
  }

  Array<float> c_;  // (T + 1, N, H): before each step, and after the last.
};
REGISTER_LAYER("LSTM", LstmLayer);

// Bottoms: c (1, N, H), the gates' sums (1, N, 4H) and cont (1, N). Tops: the next c, and h.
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

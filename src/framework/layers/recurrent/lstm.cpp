// LSTM runs a long short-term memory over whole sequences. cells.hpp has the formulas of one step, and
// recurrent_layer.hpp lists the bottoms and tops. Lstm is the same in the form of CTPN's fork.
#include "framework/kit/array.hpp"
#include "framework/layers/recurrent/recurrent_layer.hpp"

namespace framework {
namespace {

class LstmLayer : public RecurrentLayer {
 public:
  explicit LstmLayer(Form form = Form::kCaffe) : RecurrentLayer(LstmCell::kGates, /*states=*/2, form) {}

 private:
  static constexpr int kCellState = 1;

  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    RecurrentLayer::Reshape(bottom, top);
    c_.Resize((steps() + 1) * units().count);
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const std::int64_t size = units().count;
    StartPass(device);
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
    RunStepsBackward(device, top, propagate_down, bottom, *top[0],
                     [&](std::int64_t step, const float* sums, const StepGradient& dh, float* d_sums) {
                       const LstmCell cell{sums, c + step * units().count, ContinuationAt(device, bottom, step)};
                       Launch(device, units(),
                              LstmStepGradient{cell, dc, dh, dc, d_sums, fields().clipping_threshold()});
                     });
    if (float* d_initial = InitialStateGradient(device, propagate_down, bottom, kCellState)) {
      Launch(device, units(), CarryState{dc, d_initial});
    }
  }

  Array<float> c_;  // (T + 1, N, H): the cell state before each step, and after the last.
};
REGISTER_LAYER("LSTM", LstmLayer);

class CtpnLstmLayer final : public LstmLayer {
 public:
  CtpnLstmLayer() : LstmLayer(Form::kCtpn) {}
};
REGISTER_LAYER("Lstm", CtpnLstmLayer);

}  // namespace
}  // namespace framework

// ConvLSTM is an LSTM whose matrix products are convolutions (Shi et al., 2015). conv_lstm_kernels.hpp has the
// formulas. The bottom is (frames x streams, C, H, W), ordered by frame first, and the top holds each frame's h, with
// num_output channels.
//
// The backward pass goes through all the frames of one pass.
#include <array>
#include <deque>
#include <limits>

#include "framework/compute/copy.hpp"
#include "framework/compute/joiner.hpp"
#include "framework/core/buffer.hpp"
#include "framework/families/darknet/layers/bank_layer.hpp"
#include "framework/families/darknet/layers/conv_lstm_kernels.hpp"
#include "framework/kit/arithmetic.hpp"

namespace framework::darknet::conv_lstm {
namespace {

class ConvLSTMLayer final : public BankLayer {
  // The state that a frame passes to the next frame.
  struct State {
    Blob hidden;
    Blob cell;  // The cell state after clipping.
  };
  struct Frame : State {
    Blob input;
    Blob unclipped_cell;
  };

  Footprint footprint(const Blobs& bottom, const Blobs& top) const override {
    constexpr auto kBytes = std::int64_t{sizeof(float)};
    const std::int64_t gates = fields().peephole() ? 11 : 8;
    const std::int64_t like_top = gates * (fields().batch_normalize() ? 2 : 1) + 4;
    Footprint bytes{
        0, kBytes * (2 * bottom[0]->count() + like_top * top[0]->count() + (gates + 6) * start_.hidden.count())};
    for (const auto& parameter : blobs()) bytes.fixed += kBytes * parameter->count();
    return bytes;
  }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    const BankSettings settings(fields(), phase());
    CheckFields("conv_lstm_param", settings,
                {{"num_output", fields().num_output()},
                 {"time_steps", fields().time_steps()},
                 {"test_time_steps", fields().test_time_steps()}});
    if (!(fields().state_constrain() >= 0)) {
      FailField("conv_lstm_param.state_constrain", " is ", fields().state_constrain(), "; use 0 or more");
    }
    RequireClips(bottom, time_steps());
    for (int bank = 0; bank < (fields().peephole() ? kBanks : kFromOldCell); ++bank) {
      AddBank(settings, bank == kFromInput ? bottom[0]->channels() : outputs(), GatesOf(bank).count * outputs(),
              fields().has_weight_filler() ? std::optional(fields().weight_filler()) : std::nullopt);
    }
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    RequireClips(bottom, time_steps());
    const Blob& x = *bottom[0];
    top[0]->Reshape({x.num(), outputs(), x.height(), x.width()});
    const Shape shape{x.num() / time_steps(), outputs(), x.height(), x.width()};
    if (shape == start_.hidden.shape()) return;

    frames_.resize(time_steps());
    for (Frame& frame : frames_) {
      frame.input.Reshape({shape[0], x.channels(), shape[2], shape[3]});
      for (Blob* blob : {&frame.hidden, &frame.cell, &frame.unclipped_cell}) blob->Reshape(shape);
    }
    for (int bank = 0; bank < std::ssize(banks()); ++bank) {
      banks()[bank].Reshape(time_steps(), bank == kFromInput ? frames_[0].input : frames_[0].hidden);
    }
    for (Blob* blob : {&through_peephole_, &start_.cell, &start_.hidden}) blob->Reshape(shape);
    for (Blob& blob : carried_) blob.Reshape(shape);
    ResetState();
  }

  void ResetState() override {
    for (const Blob& blob : carried_) blob.data_buffer()->Clear();
  }
  std::span<Blob> carried_state() override { return carried_; }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    SetFormat(device, top[0]->format(device));
    CopyData(device, carried_[0], start_.hidden);
    CopyData(device, carried_[1], start_.cell);
    inputs_joiner_.CutData(device, *bottom[0], 0, Each(&Frame::input));
    for (int t = 0; t < time_steps(); ++t) ForwardFrame(device, t);
    outputs_joiner_.JoinData(device, Each(&Frame::hidden), 0, *top[0]);
    CopyData(device, frames_.back().hidden, carried_[0]);
    CopyData(device, frames_.back().cell, carried_[1]);
  }

  void ForwardFrame(Device device, int t) {
    Frame& frame = frames_[t];
    const State& before = StateBefore(t);
    banks()[kFromInput].Forward(device, t, frame.input);
    banks()[kFromHidden].Forward(device, t, before.hidden);
    if (fields().peephole()) banks()[kFromOldCell].Forward(device, t, before.cell);
    Launch(device, Cells(),
           UpdateCell{TermsOf(device, t, kFromNewCell), limit(), before.cell.data(device),
                      Overwritten(*frame.unclipped_cell.data_buffer(), device),
                      Overwritten(*frame.cell.data_buffer(), device)});
    if (fields().peephole()) banks()[kFromNewCell].Forward(device, t, frame.unclipped_cell);
    Launch(device, Cells(),
           UpdateHidden{TermsOf(device, t, kBanks), frame.unclipped_cell.data(device),
                        Overwritten(*frame.hidden.data_buffer(), device)});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    outputs_joiner_.CutDiff(device, *top[0], 0, Each(&Frame::hidden), std::vector(frames_.size(), true));
    for (int t = time_steps() - 1; t >= 0; --t) BackwardFrame(device, t, propagate_down[0]);
    if (propagate_down[0]) inputs_joiner_.JoinDiffs(device, Each(&Frame::input), 0, *bottom[0]);
  }

  // The diffs of `start_` carry the gradient from each frame to the frame before. The gradient stops at the first frame
  // of the pass.
  void BackwardFrame(Device device, int t, bool to_input) {
    Frame& frame = frames_[t];
    const State& before = StateBefore(t);
    Buffer& cell_gradient = *frames_[0].unclipped_cell.diff_buffer();  // One array serves every frame.
    const bool is_last = t + 1 == time_steps();
    Terms terms = TermsOf(device, t, kBanks);
    for (std::size_t bank = 0; bank < banks().size(); ++bank) {
      terms.gradients[bank] = Overwritten(*banks()[bank].gradient().data_buffer(), device);
    }
    Launch(device, Cells(),
           UpdateHiddenGradient{terms, frame.unclipped_cell.data(device), frame.hidden.diff(device),
                                is_last ? nullptr : start_.hidden.diff(device),
                                is_last ? nullptr : start_.cell.diff(device), Overwritten(cell_gradient, device)});
    if (fields().peephole()) BackwardPeephole(device, kFromNewCell, t, frame.unclipped_cell, cell_gradient);
    Launch(device, Cells(),
           UpdateCellGradient{terms, before.cell.data(device), static_cast<const float*>(cell_gradient.Read(device)),
                              Overwritten(*start_.cell.diff_buffer(), device)});
    if (fields().peephole()) BackwardPeephole(device, kFromOldCell, t, before.cell, *start_.cell.diff_buffer());
    banks()[kFromHidden].Backward(device, t, before.hidden, t > 0 ? start_.hidden.diff_buffer().get() : nullptr);
    banks()[kFromInput].Backward(device, t, frame.input, to_input ? frame.input.diff_buffer().get() : nullptr);
  }

  void BackwardPeephole(Device device, BankId bank, int t, const Blob& cell, Buffer& cell_gradient) {
    banks()[bank].Backward(device, t, cell, through_peephole_.diff_buffer().get());
    auto* sum = static_cast<float*>(cell_gradient.Modify(device));
    Launch(device, Elements{cell.count()},
           WeightedSum<float>{.out = sum, .a = sum, .b = through_peephole_.diff(device)});
  }

  // Returns the terms of frame t from the banks before `end`, which have to be computed already.
  Terms TermsOf(Device device, int t, BankId end) const {
    Terms terms{start_.hidden.ExtentAround(1, device),
                outputs() / fields().group(),
                ActivationOf(fields().activation()),
                {},
                {}};
    for (int bank = 0; bank < end && bank < std::ssize(banks()); ++bank) {
      terms.values[bank] = banks()[bank].terms(t).data(device);
    }
    return terms;
  }

  void SetFormat(Device device, Format format) {
    SetFormats(device, format, {&start_.hidden, &start_.cell, &through_peephole_, &carried_.front(), &carried_.back()});
    for (const Frame& frame : frames_)
      SetFormats(device, format, {&frame.input, &frame.hidden, &frame.cell, &frame.unclipped_cell});
    for (Bank& bank : banks()) bank.SetFormat(device, format);
  }

  Blobs Each(Blob Frame::* member) {
    Blobs blobs;
    for (Frame& frame : frames_) blobs.push_back(&(frame.*member));
    return blobs;
  }

  const State& StateBefore(int t) const { return t == 0 ? start_ : frames_[t - 1]; }
  Indices Cells() const { return {start_.hidden.count(), 64}; }

  const caffe::ConvLSTMParameter& fields() const { return param().conv_lstm_param(); }
  std::int64_t outputs() const { return fields().num_output(); }
  int time_steps() const {
    return static_cast<int>(phase() == caffe::TRAIN ? fields().time_steps() : fields().test_time_steps());
  }
  float limit() const {
    if (!fields().has_state_constrain()) return 32 * static_cast<float>(time_steps());
    return fields().state_constrain() > 0 ? fields().state_constrain() : std::numeric_limits<float>::infinity();
  }

  std::array<Blob, 2> carried_;  // The h and c that the next forward pass starts from.
  State start_;                  // The h and c that the current forward pass started from.
  std::deque<Frame> frames_;
  Blob through_peephole_;  // Its diff holds the part of the cell's gradient that comes through a peephole.
  Joiner inputs_joiner_;
  Joiner outputs_joiner_;
};
REGISTER_LAYER("ConvLSTM", ConvLSTMLayer);

}  // namespace
}  // namespace framework::darknet::conv_lstm

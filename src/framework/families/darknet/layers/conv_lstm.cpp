// ConvLSTM is an LSTM whose matrix products are convolutions (Shi et al., 2015). conv_lstm_kernels.hpp has the
// formulas. The bottom is (frames x streams, C, H, W), ordered by frame first, and the top holds each frame's h, with
// num_output channels.
//
// The backward pass goes through all the frames of one pass. The layer works in fp32 whatever the net's precision,
// because a state that is carried on indefinitely would accumulate rounding errors.
#include <array>
#include <deque>
#include <limits>

#include "framework/compute/copy.hpp"
#include "framework/compute/joiner.hpp"
#include "framework/core/buffer.hpp"
#include "framework/families/darknet/layers/conv_lstm_bank.hpp"
#include "framework/families/darknet/layers/conv_lstm_kernels.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/filler.hpp"

namespace framework::darknet::conv_lstm {
namespace {

float* Overwritten(Buffer& buffer, Device device) { return static_cast<float*>(buffer.Overwrite(device)); }

Activation ActivationOf(caffe::ConvLSTMParameter::Activation name) {
  switch (name) {
    case caffe::ConvLSTMParameter::LINEAR:
      break;
    case caffe::ConvLSTMParameter::LEAKY:
      return Activation(activations::Relu{.negative_slope = 0.1F});
    case caffe::ConvLSTMParameter::RELU:
      return Activation(activations::Relu{});
    case caffe::ConvLSTMParameter::LOGISTIC:
      return Activation(activations::Sigmoid{});
    case caffe::ConvLSTMParameter::TANH:
      return Activation(activations::Tanh{});
    case caffe::ConvLSTMParameter::SWISH:
      return Activation(activations::Swish{.beta = 1});
    case caffe::ConvLSTMParameter::MISH:
      return Activation(activations::Mish{});
  }
  return {};
}

class ConvLSTMLayer final : public PortableLayer {
  // The state that a frame passes to the next frame.
  struct State {
    Blob hidden;
    Blob cell;  // The cell state after clipping.
  };
  struct Frame : State {
    Blob input;
    Blob unclipped_cell;
  };

  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.layouts = Convolver::TakesFastFormats(context(), 2) ? Layouts::kFastest : Layouts::kPlain,
            .backward_reads = Reads::kNothing,
            .replayable = true};
  }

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
    CheckFields();
    RequireClips(bottom);
    inputs_ = bottom[0]->channels();
    const std::int64_t groups = fields().group();
    if (inputs_ % groups != 0 || outputs() % groups != 0) {
      FailField("conv_lstm_param.group", " is ", groups, "; it has to divide both the ", inputs_,
                " input channels and the ", outputs(), " outputs");
    }
    for (int bank = 0; bank < (fields().peephole() ? kBanks : kFromOldCell); ++bank) {
      banks_.emplace_back(*this, context(), static_cast<int>(blobs().size()));
      AddBank(GatesOf(bank).count * outputs(), (bank == kFromInput ? inputs_ : outputs()) / groups);
    }
  }

  void CheckFields() const {
    constexpr std::uint32_t kLargest = 1 << 20;
    for (const auto& [name, value] : {std::pair{"num_output", fields().num_output()},
                                      {"kernel_size", fields().kernel_size()},
                                      {"dilation", fields().dilation()},
                                      {"group", fields().group()},
                                      {"time_steps", fields().time_steps()},
                                      {"test_time_steps", fields().test_time_steps()}}) {
      if (value == 0 || value > kLargest) {
        FailField(Text("conv_lstm_param.", name), " is ", value, "; use 1 to ", kLargest);
      }
    }
    if (fields().kernel_size() % 2 == 0) {
      FailField("conv_lstm_param.kernel_size", " is ", fields().kernel_size(), "; use an odd number");
    }
    if (!(fields().state_constrain() >= 0)) {
      FailField("conv_lstm_param.state_constrain", " is ", fields().state_constrain(), "; use 0 or more");
    }
  }

  void AddBank(std::int64_t channels, std::int64_t inputs) {
    const Shape shape{channels, inputs, fields().kernel_size(), fields().kernel_size()};
    const std::int64_t fan_in = Count(shape) / channels;
    caffe::FillerParameter uniform;
    uniform.set_type("uniform");
    uniform.set_max(std::sqrt(2 / static_cast<float>(fan_in)));
    uniform.set_min(-uniform.max());
    AddParameter(shape, fields().has_weight_filler() ? fields().weight_filler() : uniform);
    AddParameter({channels});
    if (!fields().batch_normalize()) return;
    AddParameter({channels}, ConstantFiller(1));
    AddStatistic({channels});
    AddStatistic({channels});
  }

  void RequireClips(const Blobs& bottom) const {
    if (bottom[0]->num_axes() == 4 && bottom[0]->count() > 0 && bottom[0]->num() % time_steps() == 0) return;
    Fail(Describe(bottom, 0), " has to be (", time_steps(), " frames x streams) x channels x height x width");
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    RequireClips(bottom);
    const Blob& x = *bottom[0];
    if (x.channels() != inputs_) {
      Fail(Describe(bottom, 0), " has ", x.channels(), " channels, but the weights were made for ", inputs_);
    }
    top[0]->Reshape({x.num(), outputs(), x.height(), x.width()});
    const Shape shape{x.num() / time_steps(), outputs(), x.height(), x.width()};
    if (shape == start_.hidden.shape()) return;

    frames_.resize(time_steps());
    for (Frame& frame : frames_) {
      frame.input.Reshape({shape[0], inputs_, shape[2], shape[3]});
      for (Blob* blob : {&frame.hidden, &frame.cell, &frame.unclipped_cell}) blob->Reshape(shape);
    }
    for (int bank = 0; bank < std::ssize(banks_); ++bank) {
      banks_[bank].Reshape(time_steps(), bank == kFromInput ? frames_[0].input : frames_[0].hidden);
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
    banks_[kFromInput].Forward(device, t, frame.input);
    banks_[kFromHidden].Forward(device, t, before.hidden);
    if (fields().peephole()) banks_[kFromOldCell].Forward(device, t, before.cell);
    Launch(device, Cells(),
           UpdateCell{TermsOf(device, t, kFromNewCell), limit(), before.cell.data(device),
                      Overwritten(*frame.unclipped_cell.data_buffer(), device),
                      Overwritten(*frame.cell.data_buffer(), device)});
    if (fields().peephole()) banks_[kFromNewCell].Forward(device, t, frame.unclipped_cell);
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
    for (std::size_t bank = 0; bank < banks_.size(); ++bank) {
      terms.gradients[bank] = Overwritten(*banks_[bank].gradient().data_buffer(), device);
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
    banks_[kFromHidden].Backward(device, t, before.hidden, t > 0 ? start_.hidden.diff_buffer().get() : nullptr);
    banks_[kFromInput].Backward(device, t, frame.input, to_input ? frame.input.diff_buffer().get() : nullptr);
  }

  void BackwardPeephole(Device device, BankId bank, int t, const Blob& cell, Buffer& cell_gradient) {
    banks_[bank].Backward(device, t, cell, through_peephole_.diff_buffer().get());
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
    for (int bank = 0; bank < end && bank < std::ssize(banks_); ++bank) {
      terms.values[bank] = banks_[bank].terms(t).data(device);
    }
    return terms;
  }

  void SetFormat(Device device, Format format) {
    const auto set = [device, format](std::initializer_list<const Blob*> blobs) {
      for (const Blob* blob : blobs) {
        blob->data_buffer()->SetFormat(device, format);
        blob->diff_buffer()->SetFormat(device, format);
      }
    };
    set({&start_.hidden, &start_.cell, &through_peephole_, &carried_.front(), &carried_.back()});
    for (const Frame& frame : frames_) set({&frame.input, &frame.hidden, &frame.cell, &frame.unclipped_cell});
    for (Bank& bank : banks_) bank.SetFormat(device, format);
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

  std::int64_t inputs_ = 0;
  std::deque<Bank> banks_;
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

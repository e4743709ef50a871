// CRNN is a recurrent layer of three convolutions A, B and D, each followed by the activation. For each frame x, the
// state h becomes A(x) + B(h), plus the old h with `shortcut`, and the top holds D(h).
//
// In TEST the state carries over from one pass to the next. In TRAIN each pass starts from zeros.
#include "framework/families/darknet/layers/crnn.hpp"

#include <deque>

#include "framework/compute/copy.hpp"
#include "framework/compute/joiner.hpp"
#include "framework/families/darknet/layers/bank_layer.hpp"
#include "framework/kit/arithmetic.hpp"

namespace framework::darknet {
namespace {

class CRNNLayer final : public BankLayer {
  enum BankId : std::uint8_t { kFromInput, kFromHidden, kToOutput };

  struct Frame {
    Blob input;
    Blob hidden;
    Blob output;
  };

  Footprint footprint(const Blobs& bottom, const Blobs& top) const override {
    const std::int64_t terms = fields().batch_normalize() ? 2 : 1;
    const std::int64_t values =
        2 * bottom[0]->count() + (terms + 3) * top[0]->count() + (2 * terms + 2) * (time_steps() + 1) * start_.count();
    return {.per_batch = values * std::int64_t{sizeof(float)}};
  }

  void LayerSetUp(const Blobs& bottom, const Blobs& /*top*/) override {
    const BankSettings settings(fields(), phase());
    CheckFields("crnn_param", settings,
                {{"num_output", fields().num_output()},
                 {"num_hidden", fields().num_hidden()},
                 {"time_steps", fields().time_steps()}});
    RequireClips(bottom, time_steps());
    AddBank(settings, bottom[0]->channels(), fields().num_hidden());
    AddBank(settings, fields().num_hidden(), fields().num_hidden());
    AddBank(settings, fields().num_hidden(), fields().num_output());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    RequireClips(bottom, time_steps());
    const Blob& x = *bottom[0];
    top[0]->Reshape({x.num(), fields().num_output(), x.height(), x.width()});
    const auto frame_of = [&](std::int64_t channels) {
      return Shape{x.num() / time_steps(), channels, x.height(), x.width()};
    };
    if (frame_of(fields().num_hidden()) == start_.shape()) return;

    for (Blob* blob : {&start_, &carried_}) blob->Reshape(frame_of(fields().num_hidden()));
    frames_.resize(time_steps());
    for (Frame& frame : frames_) {
      frame.input.Reshape(frame_of(x.channels()));
      frame.hidden.ReshapeLike(start_);
      frame.output.Reshape(frame_of(fields().num_output()));
    }
    for (const BankId bank : {kFromInput, kFromHidden, kToOutput})
      banks()[bank].Reshape(time_steps(), bank == kFromInput ? frames_[0].input : start_);
    ResetState();
  }

  void ResetState() override { carried_.data_buffer()->Clear(); }
  std::span<Blob> carried_state() override { return {&carried_, phase() == caffe::TEST ? 1U : 0U}; }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    SetFormat(device, top[0]->format(device));
    CopyData(device, carried_, start_);
    inputs_joiner_.CutData(device, *bottom[0], 0, Each(&Frame::input));
    for (int t = 0; t < time_steps(); ++t) {
      Frame& frame = frames_[t];
      const float* from_input = Term(device, kFromInput, t, frame.input);
      const float* from_hidden = Term(device, kFromHidden, t, HiddenBefore(t));
      Launch(device, Indices{start_.count(), 16},
             SumActivated{activation(), from_input, from_hidden,
                          fields().shortcut() ? HiddenBefore(t).data(device) : nullptr,
                          Overwritten(*frame.hidden.data_buffer(), device)});
      Launch(device, Indices{frame.output.count(), 8},
             SumActivated{activation(), Term(device, kToOutput, t, frame.hidden), nullptr, nullptr,
                          Overwritten(*frame.output.data_buffer(), device)});
    }
    outputs_joiner_.JoinData(device, Each(&Frame::output), 0, *top[0]);
    if (phase() == caffe::TEST) CopyData(device, frames_.back().hidden, carried_);
  }

  // The diff of `start_` carries the gradient of the state from each frame to the frame before.
  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    outputs_joiner_.CutDiff(device, *top[0], 0, Each(&Frame::output), std::vector(frames_.size(), true));
    for (int t = time_steps() - 1; t >= 0; --t) {
      Frame& frame = frames_[t];
      BackwardTerm(device, kToOutput, t, frame.output, frame.hidden, &frame.hidden);
      if (t + 1 < time_steps()) AddDiff(device, start_, frame.hidden);
      BackwardTerm(device, kFromInput, t, frame.hidden, frame.input, propagate_down[0] ? &frame.input : nullptr);
      BackwardTerm(device, kFromHidden, t, frame.hidden, HiddenBefore(t), t > 0 ? &start_ : nullptr);
      if (t > 0 && fields().shortcut()) AddDiff(device, frame.hidden, start_);
    }
    if (propagate_down[0]) inputs_joiner_.JoinDiffs(device, Each(&Frame::input), 0, *bottom[0]);
  }

  // Runs a bank, and returns its result before the activation.
  const float* Term(Device device, BankId bank, int t, const Blob& input) {
    banks()[bank].Forward(device, t, input);
    return banks()[bank].terms(t).data(device);
  }

  // Takes the diff of `sum` back through a bank, into the diff of `receiver` unless that is null.
  void BackwardTerm(Device device, BankId id, int t, const Blob& sum, const Blob& input, const Blob* receiver) {
    Bank& bank = banks()[id];
    Launch(device, Indices{sum.count(), 8},
           ActivatedTermGradient{activation(), bank.terms(t).data(device), sum.diff(device),
                                 Overwritten(*bank.gradient().data_buffer(), device)});
    bank.Backward(device, t, input, receiver != nullptr ? receiver->diff_buffer().get() : nullptr);
  }

  static void AddDiff(Device device, const Blob& from, Blob& to) {
    float* sum = to.mutable_diff(device);
    Launch(device, Elements{to.count()}, WeightedSum<float>{.out = sum, .a = sum, .b = from.diff(device)});
  }

  void SetFormat(Device device, Format format) {
    SetFormats(device, format, {&start_, &carried_});
    for (const Frame& frame : frames_) SetFormats(device, format, {&frame.input, &frame.hidden, &frame.output});
    for (Bank& bank : banks()) bank.SetFormat(device, format);
  }

  Blobs Each(Blob Frame::* member) {
    Blobs blobs;
    for (Frame& frame : frames_) blobs.push_back(&(frame.*member));
    return blobs;
  }

  const Blob& HiddenBefore(int t) const { return t == 0 ? start_ : frames_[t - 1].hidden; }
  const caffe::CRNNParameter& fields() const { return param().crnn_param(); }
  Activation activation() const { return ActivationOf(fields().activation()); }
  int time_steps() const { return phase() == caffe::TRAIN ? static_cast<int>(fields().time_steps()) : 1; }

  Blob carried_;  // The state that the next forward pass starts from.
  Blob start_;    // The state that the current forward pass started from.
  std::deque<Frame> frames_;
  Joiner inputs_joiner_;
  Joiner outputs_joiner_;
};
REGISTER_LAYER("CRNN", CRNNLayer);

}  // namespace
}  // namespace framework::darknet

// The base of ConvLSTM and CRNN, which run banks of convolutions over frames. The bottom is (frames x streams, C, H,
// W), ordered by frame first. They work in fp32 whatever the net's precision, because a state that is carried on
// indefinitely would accumulate rounding errors.
#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include "framework/families/darknet/layers/bank.hpp"
#include "framework/kit/activation.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::darknet {

Activation ActivationOf(caffe::ConvLSTMParameter::Activation name);

class BankLayer : public PortableLayer {
  Arity arity() const final { return Arity::Exactly(1, 1); }
  Traits traits() const final;

 protected:
  using NamedSizes = std::initializer_list<std::pair<const char*, std::uint32_t>>;

  // Checks the settings, and the layer's other sizes, all of which are fields of `message`.
  void CheckFields(const std::string& message, const BankSettings& settings, NamedSizes sizes) const;
  // Throws unless the bottom has whole frames, and once there is a bank, the channels that the first bank takes.
  void RequireClips(const Blobs& bottom, int frames) const;
  // Without a filler, the kernel starts as Darknet's do.
  void AddBank(const BankSettings& settings, std::int64_t inputs, std::int64_t outputs,
               const std::optional<caffe::FillerParameter>& filler = std::nullopt);

  std::deque<Bank>& banks() { return banks_; }
  const std::deque<Bank>& banks() const { return banks_; }
  static float* Overwritten(Buffer& buffer, Device device) { return static_cast<float*>(buffer.Overwrite(device)); }
  static void SetFormats(Device device, Format format, std::initializer_list<const Blob*> blobs);

 private:
  std::deque<Bank> banks_;
  std::int64_t inputs_ = 0;
};

}  // namespace framework::darknet

#include "framework/families/darknet/layers/bank_layer.hpp"

#include <cmath>

#include "framework/layers/filler.hpp"

namespace framework::darknet {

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

Traits BankLayer::traits() const {
  return {.layouts = Convolver::TakesFastFormats(context(), 2) ? Layouts::kFastest : Layouts::kPlain,
          .backward_reads = Reads::kNothing,
          .replayable = true};
}

void BankLayer::CheckFields(const std::string& message, const BankSettings& settings, NamedSizes sizes) const {
  const auto check = [&](const char* name, std::int64_t value) {
    constexpr std::int64_t kLargest = 1 << 20;
    if (value == 0 || value > kLargest) FailField(Text(message, '.', name), " is ", value, "; use 1 to ", kLargest);
  };
  for (const auto& [name, value] : sizes) check(name, value);
  check("kernel_size", settings.kernel_size);
  check("dilation", settings.dilation);
  check("group", settings.groups);
  if (settings.kernel_size % 2 == 0)
    FailField(message + ".kernel_size", " is ", settings.kernel_size, "; use an odd number");
}

void BankLayer::RequireClips(const Blobs& bottom, int frames) const {
  const Blob& x = *bottom[0];
  if (x.num_axes() != 4 || x.count() == 0 || x.num() % frames != 0) {
    Fail(Describe(bottom, 0), " has to be (", frames, " frames x streams) x channels x height x width");
  }
  if (!banks_.empty() && x.channels() != inputs_) {
    Fail(Describe(bottom, 0), " has ", x.channels(), " channels, but the weights were made for ", inputs_);
  }
}

void BankLayer::AddBank(const BankSettings& settings, std::int64_t inputs, std::int64_t outputs,
                        const std::optional<caffe::FillerParameter>& filler) {
  if (inputs % settings.groups != 0 || outputs % settings.groups != 0) {
    Fail("its group is ", settings.groups, "; that has to divide both the ", inputs, " input channels and the ",
         outputs, " outputs");
  }
  if (banks_.empty()) inputs_ = inputs;
  banks_.emplace_back(*this, context(), settings, static_cast<int>(blobs().size()));
  const Shape shape{outputs, inputs / settings.groups, settings.kernel_size, settings.kernel_size};
  const std::int64_t fan_in = Count(shape) / outputs;
  caffe::FillerParameter uniform;
  uniform.set_type("uniform");
  uniform.set_max(std::sqrt(2 / static_cast<float>(fan_in)));
  uniform.set_min(-uniform.max());
  AddParameter(shape, filler.value_or(uniform));
  AddParameter({outputs});
  if (!settings.normalizes) return;
  AddParameter({outputs}, ConstantFiller(1));
  AddStatistic({outputs});
  AddStatistic({outputs});
}

void BankLayer::SetFormats(Device device, Format format, std::initializer_list<const Blob*> blobs) {
  for (const Blob* blob : blobs) {
    blob->data_buffer()->SetFormat(device, format);
    blob->diff_buffer()->SetFormat(device, format);
  }
}

}  // namespace framework::darknet

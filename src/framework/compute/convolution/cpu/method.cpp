#include "framework/compute/convolution/cpu/method.hpp"

namespace framework::cpu {
namespace {

const float* Input(Buffer& buffer) { return static_cast<const float*>(buffer.Read(Device::kCpu)); }
float* Output(Buffer& buffer) { return static_cast<float*>(buffer.Overwrite(Device::kCpu)); }
Filters FiltersOf(const Blob& weights) { return {weights.cpu_data(), weights.data_buffer()->version()}; }

}  // namespace

void HostEpilogue::Activate(const Activation& activation, float* y, std::int64_t count) {
  std::int64_t i = 0;
  for (; i + kWide <= count; i += kWide) {
    Store(y + i, ValuesOf(activation, MakeLanes<kWide>([&](int j) { return y[i + j]; })));
  }
  for (; i < count; ++i) y[i] = activation.Value(y[i]);
}

bool Method::Supports(const ConvolutionProblem& problem, ConvolutionPass pass) const {
  return problem.device == Device::kCpu && problem.y_format == Format{.layout = Layout::kChannelsLast} &&
         Suits(problem.geometry, pass);
}

bool Method::Forward(const ConvolutionProblem& problem, Buffer& x, const Blob& weights, const Epilogue& epilogue,
                     Buffer& y) {
  const Activation& activation = epilogue.activation;
  const HostEpilogue on_host{.bias = epilogue.bias != nullptr ? epilogue.bias->cpu_data() : nullptr,
                             .residual = epilogue.residual != nullptr ? epilogue.residual->data(Device::kCpu) : nullptr,
                             .relu = activation.is_identity() ? std::nullopt : activation.relu(),
                             .other_activation = activation.relu() ? nullptr : &activation};
  return RunForward(problem.geometry, Input(x), FiltersOf(weights), on_host, Output(y), *problem.workspace);
}

bool Method::BackwardData(const ConvolutionProblem& problem, Buffer& dy, const Blob& weights, Buffer& dx) {
  return RunBackwardData(problem.geometry, Input(dy), FiltersOf(weights), Output(dx), *problem.workspace);
}

bool Method::BackwardFilter(const ConvolutionProblem& problem, Buffer& x, Buffer& dy, Blob& weights) {
  return RunBackwardFilter(problem.geometry, Input(x), Input(dy), weights.mutable_cpu_diff(), *problem.workspace);
}

}  // namespace framework::cpu

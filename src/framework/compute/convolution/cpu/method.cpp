#include "framework/compute/convolution/cpu/method.hpp"

#include <algorithm>
#include <concepts>

#include "framework/kit/cpu/instruction_set.hpp"

namespace framework::cpu {
namespace {

const float* Input(Buffer& buffer) { return static_cast<const float*>(buffer.Read(Device::kCpu)); }
float* Output(Buffer& buffer) { return static_cast<float*>(buffer.Overwrite(Device::kCpu)); }
Filters FiltersOf(const Blob& weights) { return {weights.cpu_data(), weights.data_buffer()->version()}; }

void ActivateEach(const Activation& activation, float* y, std::int64_t count) {
  activation.Visit([&](const auto function) {
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) y[i] = function.Value(y[i]);
  });
}

COMPILED_FOR("avx512f,fma")
void ActivateWithAvx512(const Activation& activation, float* y, std::int64_t count) {
  ActivateEach(activation, y, count);
}
COMPILED_FOR("avx2,fma")
void ActivateWithAvx2(const Activation& activation, float* y, std::int64_t count) {
  ActivateEach(activation, y, count);
}

HostEpilogue OnHost(const Epilogue& epilogue) {
  const Activation& activation = epilogue.activation;
  HostEpilogue on_host{.bias = epilogue.bias != nullptr ? epilogue.bias->cpu_data() : nullptr,
                       .residual = epilogue.residual != nullptr ? epilogue.residual->data(Device::kCpu) : nullptr};
  if (activation.is_identity()) return on_host;
  on_host.relu = activation.relu();
  activation.Visit([&]<class Function>(const Function& function) {
    if constexpr (std::same_as<Function, activations::Relu6>) {
      if (function.negative_slope != 0) return;
      on_host.relu = activations::Relu{};
      on_host.ceiling = 6;
    }
  });
  if (!on_host.relu) on_host.other_activation = &activation;
  return on_host;
}

}  // namespace

void HostEpilogue::Activate(const Activation& activation, float* y, std::int64_t count) {
  const InstructionSet best = BestInstructionSet();
  if (best == InstructionSet::kBaseline) return ActivateEach(activation, y, count);
  (best == InstructionSet::kAvx512 ? ActivateWithAvx512 : ActivateWithAvx2)(activation, y, count);
}

bool Method::Supports(const ConvolutionProblem& problem, ConvolutionPass pass) const {
  return problem.device == Device::kCpu && problem.y_format == Format{.layout = Layout::kChannelsLast} &&
         Suits(problem.geometry, pass);
}

bool Method::Forward(const ConvolutionProblem& problem, Buffer& x, const Blob& weights, const Epilogue& epilogue,
                     Buffer& y) {
  Filters filters = FiltersOf(weights);
  if (const Blob* scales = problem.filter_scales) {  // Versions only grow, across all buffers.
    filters = {filters.values, std::max(filters.version, scales->data_buffer()->version()), scales->cpu_data()};
  }
  return RunForward(problem.geometry, Input(x), filters, OnHost(epilogue), Output(y), *problem.workspace);
}

bool Method::BackwardData(const ConvolutionProblem& problem, Buffer& dy, const Blob& weights, Buffer& dx) {
  return RunBackwardData(problem.geometry, Input(dy), FiltersOf(weights), Output(dx), *problem.workspace);
}

bool Method::BackwardFilter(const ConvolutionProblem& problem, Buffer& x, Buffer& dy, Blob& weights) {
  return RunBackwardFilter(problem.geometry, Input(x), Input(dy), weights.mutable_cpu_diff(), *problem.workspace);
}

}  // namespace framework::cpu

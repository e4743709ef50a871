// Building nets from text, and running them on seeded values so that two of them can be compared.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "framework/net.hpp"
#include "layer_test/tensor.hpp"

namespace framework::test {

// Returns the options that test the planner hardest: only inputs and outputs are kept, dead memory is filled with NaN,
// and the CPU follows the precision too.
PlanOptions Planned(Precision precision = Precision::kFp32);
PlanOptions Unplanned();

// Errors call the text "net.prototxt". The phase is TRAIN and the seed fixed, unless the options say otherwise.
std::unique_ptr<Net> MakeNet(std::string_view text, NetOptions options = {});

// Returns a line of prototxt for an Input layer that is named like its top.
std::string InputLayer(std::string_view name, const Shape& shape);
// Returns a line for a layer that copies its bottom, and has the planner give its top the format that a convolution's
// would have. `top` names the layer too.
std::string FormatLayer(std::string_view bottom, std::string_view top);

// Returns the prototxt of the layer. It is named "layer", unless its text starts with a name.
std::string LayerText(std::string_view layer, const std::vector<std::string>& bottoms,
                      const std::vector<std::string>& tops);
std::vector<std::string> Numbered(std::string_view prefix, std::size_t count);  // "x0", "x1"...

std::vector<std::string> LayerNames(const Net& net);
std::vector<std::string> BlobNames(const Net& net, const std::vector<int>& ids);
// Selects the CPU for the length of a scope, to compute the reference that a GPU test compares with.
class OnCpu {
 public:
  OnCpu() { UseCpu(); }
  OnCpu(const OnCpu&) = delete;
  OnCpu& operator=(const OnCpu&) = delete;
  ~OnCpu() {
    if (previous_ == Device::kGpu) UseGpu(CurrentGpu());
  }

 private:
  Device previous_ = CurrentDevice();
};

// Parameters are named "LAYER/INDEX".
Blob& Parameter(const Net& net, std::string_view name);
std::vector<std::string> ParameterNames(const Net& net);
Tensors ParameterValues(const Net& net);

// The values depend on the seed and the parameter's name, and are exact in `precision`. Statistics are positive, and
// weights shrink with their fan-in, so that activations stay near 1.
void RandomizeParameters(const Net& net, std::uint64_t seed, Precision precision = Precision::kFp32);

// Returns the gradient that RunPass gives to an output.
Tensor OutputGradient(const Net& net, int blob, std::uint64_t seed, Precision precision = Precision::kFp32);
// Runs a forward pass, and a backward pass from seeded gradients on the outputs. Returns "output NAME", "input_gradient
// NAME", "parameter NAME" and "parameter_gradient NAME". It leaves clearing the parameters' gradients to the caller.
Tensors RunPass(Net& net, std::uint64_t seed, Precision precision = Precision::kFp32);

}  // namespace framework::test

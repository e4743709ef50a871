// Which device a command runs on.
#pragma once

#include <vector>

#include "framework/definition.hpp"
#include "framework/net.hpp"

namespace framework::tools {

// Where there is none this gives GPU 0, so that asking for it says why.
std::vector<int> AllGpus();
// The GPUs of --gpu; none if it is absent.
std::vector<int> GpusFromFlag();

// Switches to the device of --gpu or --cpu; else to that of the solver's solver_mode, if it states one; else to a
// usable GPU, if there is one. Logs the choice and its reason. Throws if a GPU that was asked for is unusable.
void ChooseDevice(const SolverDefinition* solver = nullptr);

// Logs the net's precision if it is not the default, or why it has no effect.
void LogPrecision(const PlanOptions& plan);

// ChooseDevice does this too.
void SetGpuOptionsFromFlags();

}  // namespace framework::tools

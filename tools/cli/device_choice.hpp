// Chooses the device that a command runs on.
#pragma once

#include <vector>

#include "framework/definition.hpp"
#include "framework/net.hpp"

namespace framework::tools {

// Returns the ids of all GPUs. If there is none, it returns GPU 0, so that the attempt to use it explains why.
std::vector<int> AllGpus();
// Returns the GPUs that --gpu names, or an empty list without that flag.
std::vector<int> GpusFromFlag();

// Switches to the device of --gpu or --cpu; else to that of the solver's solver_mode, if it states one; else to a
// usable GPU, if there is one. Logs the choice and its reason. Throws if a GPU that was asked for is unusable.
void ChooseDevice(const SolverDefinition* solver = nullptr);

// Logs the net's precision if it is not the default, or why it has no effect.
void LogPrecision(const PlanOptions& plan);

// Applies --memory_limit and the other options of the GPU. ChooseDevice calls this too.
void SetGpuOptionsFromFlags();

}  // namespace framework::tools

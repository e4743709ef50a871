// A command as several processes: one for each GPU of --gpu, or those that an MPI launcher has started.
#pragma once

#include <functional>

#include "framework/definition.hpp"

namespace framework::tools {

// Runs `work` in every rank, as a member of their job, or simply runs it if there is to be one process.
void RunOnRanks(const std::function<void()>& work);

// As ChooseDevice. The ranks of a machine take its GPUs in turn, or those of --gpu.
void ChooseDeviceOfRank(SolverDefinition& solver);

}  // namespace framework::tools

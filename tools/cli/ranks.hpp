// Runs a command as several processes: one for each GPU of --gpu, or those that an MPI launcher has started.
#pragma once

#include <functional>

#include "framework/definition.hpp"

namespace framework::tools {

// Runs `work` in every rank, as a member of their job, or simply runs it if there is to be one process.
void RunOnRanks(const std::function<void()>& work);

// Works like ChooseDevice, but deals a machine's GPUs, or the ones that --gpu names, out to its ranks in turn.
void ChooseDeviceOfRank(SolverDefinition& solver);

}  // namespace framework::tools

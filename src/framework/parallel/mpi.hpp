// MPI as a transport: between CPUs, and by way of the host between GPUs that NCCL cannot connect.
#pragma once

#include <memory>

#include "framework/parallel/transport.hpp"

namespace framework {

// Returns whether mpirun, srun or the like has started this process as one of several. It reads only the environment.
bool StartedByMpi();

// Loads and starts MPI, which a process can do once. Throws if this build has none.
std::unique_ptr<Transport> ConnectThroughMpi();

// A process that has started MPI has to end it in one of these two ways.
bool MpiIsRunning();
void FinishMpi();           // Waits for every rank to do the same.
void AbortMpi(int status);  // Has the launcher end every rank.

}  // namespace framework

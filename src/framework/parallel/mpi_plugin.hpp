// The part of MPI that training needs. It is a library of its own, libdemitasse_mpi.so, so that only a process that an
// MPI launcher has started loads MPI. An error in one of these makes MPI end the job.
#pragma once

namespace framework {

struct MpiFunctions {
  // Returns false if MPI cannot be called from more than one thread.
  bool (*start)(int& rank, int& count);
  bool (*running)();
  void (*finish)();
  void (*abort)(int status);

  void (*broadcast)(void* bytes, int size);
  void (*all_gather)(const void* mine, int size, void* all);
  void (*sum)(float* values, int count);
};

}  // namespace framework

extern "C" const framework::MpiFunctions* DemitasseMpiFunctions();

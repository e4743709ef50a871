// libdemitasse_mpi.so: the one file that is compiled against an MPI.
#include <mpi.h>

#include "framework/parallel/mpi_plugin.hpp"

namespace {

MPI_Comm world = MPI_COMM_NULL;  // A copy, apart from what a script does through mpi4py.
bool started_here = false;

bool Start(int& rank, int& count) {
  int initialized = 0;
  MPI_Initialized(&initialized);
  int level = MPI_THREAD_SINGLE;
  started_here = initialized == 0;
  if (started_here) {
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  } else {
    MPI_Query_thread(&level);
  }
  MPI_Comm_dup(MPI_COMM_WORLD, &world);
  MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &count);
  return level >= MPI_THREAD_SERIALIZED;
}

bool Running() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return world != MPI_COMM_NULL && finalized == 0;
}

void Finish() {
  MPI_Comm_free(&world);
  if (started_here) MPI_Finalize();
}

constexpr framework::MpiFunctions kFunctions{
    .start = Start,
    .running = Running,
    .finish = Finish,
    .abort = [](int status) { MPI_Abort(MPI_COMM_WORLD, status); },
    .broadcast = [](void* bytes, int size) { MPI_Bcast(bytes, size, MPI_BYTE, 0, world); },
    .all_gather = [](const void* mine, int size,
                     void* all) { MPI_Allgather(mine, size, MPI_BYTE, all, size, MPI_BYTE, world); },
    .sum = [](float* values, int count) { MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_FLOAT, MPI_SUM, world); }};

}  // namespace

const framework::MpiFunctions* DemitasseMpiFunctions() { return &kFunctions; }

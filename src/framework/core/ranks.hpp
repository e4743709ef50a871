// This process's place among the processes that train one net together, which are called ranks.
#pragma once

namespace framework {

struct Ranks {
  int rank = 0;
  int count = 1;
};

void CheckRanks(Ranks ranks);  // Throws unless the rank is one of the count.

Ranks CurrentRanks();
void SetRanks(Ranks ranks);  // This applies to the solvers that are built from now on. Joining a job calls it.

// The first rank alone logs and writes snapshots.
inline bool IsFirstRank() { return CurrentRanks().rank == 0; }

}  // namespace framework

// This process's place among the processes that train one net together, which are called ranks.
#pragma once

namespace framework {

struct Ranks {
  int rank = 0;
  int count = 1;
};

void CheckRanks(Ranks ranks);  // Throws unless the rank is one of the count.

Ranks CurrentRanks();
void SetRanks(Ranks ranks);  // For the solvers built from now on. Joining a job does this.

// The first rank alone logs and writes snapshots.
inline bool IsFirstRank() { return CurrentRanks().rank == 0; }

}  // namespace framework

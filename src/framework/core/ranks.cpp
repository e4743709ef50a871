#include "framework/core/ranks.hpp"

#include <atomic>

#include "framework/error.hpp"

namespace framework {
namespace {

std::atomic<int> current_rank = 0;
std::atomic<int> current_count = 1;

}  // namespace

void CheckRanks(Ranks ranks) {
  if (ranks.rank >= 0 && ranks.rank < ranks.count) return;
  throw Error(Text("the solver's rank is ", ranks.rank, ", and the count of solvers ", ranks.count,
                   "; number the ranks from 0, and count them all"));
}

Ranks CurrentRanks() { return {current_rank, current_count}; }

void SetRanks(Ranks ranks) {
  current_rank = ranks.rank;
  current_count = ranks.count;
}

}  // namespace framework

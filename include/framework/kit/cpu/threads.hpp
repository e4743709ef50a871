// The CPU's one pool of threads, which is OpenMP's. Our loops, OpenBLAS and oneDNN all run on it.
#pragma once

#include <cstdint>

namespace framework {

using RangeFunction = void (*)(const void* body, std::int64_t begin, std::int64_t end);
void RunOverRanges(std::int64_t count, std::int64_t cost, RangeFunction function, const void* body);

// Calls body(begin, end) for ranges that together hold each index below `count`, on all threads if the work
// outweighs waking them. `cost` is roughly the elements touched for each index.
template <class Body>
void ParallelRanges(std::int64_t count, std::int64_t cost, const Body& body) {
  RunOverRanges(
      count, cost,
      [](const void* erased, std::int64_t begin, std::int64_t end) { (*static_cast<const Body*>(erased))(begin, end); },
      &body);
}

// Calls body(index) for each index below `count`, on the same threads.
template <class Body>
void ParallelFor(std::int64_t count, std::int64_t cost, const Body& body) {
  ParallelRanges(count, cost, [&body](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) body(i);
  });
}

}  // namespace framework

// The CPU's loop over each domain of core/domains.hpp. Results do not depend on the number of threads.
#pragma once

#include <algorithm>
#include <cstdint>

#include "framework/core/domains.hpp"

namespace framework::cpu {

// Calls body(i) for each i below `count`, on all threads if the work outweighs waking them.
template <class Body>
void ParallelFor(std::int64_t count, std::int64_t cost, const Body& body) {
  constexpr double kLeastWork = 1 << 15;
  if (count > 1 && static_cast<double>(count) * static_cast<double>(cost) >= kLeastWork) {
#pragma omp parallel for schedule(static)
    for (std::int64_t i = 0; i < count; ++i) body(i);
  } else {
    for (std::int64_t i = 0; i < count; ++i) body(i);
  }
}

// Each loop works on a copy of the kernel: the compiler then knows that no store changes its pointers.

template <class Kernel>
void Loop(const Indices& domain, const Kernel& kernel) {
  ParallelFor(domain.count, domain.cost, kernel);
}

template <class Kernel>
void Loop(const Elements& domain, const Kernel& kernel) {
  constexpr std::int64_t kChunk = 512 * std::int64_t{kWide};
  ParallelFor(CeilDiv(domain.count, kChunk), kChunk, [&](std::int64_t chunk) {
    const Kernel local = kernel;
    const std::int64_t end = std::min(domain.count, (chunk + 1) * kChunk);
    std::int64_t i = chunk * kChunk;
    for (; i + kWide <= end; i += kWide) local.template Run<kWide>(i);
    for (; i < end; ++i) local.template Run<1>(i);
  });
}

// Images on the CPU are always plain.
template <class Kernel>
void Loop(const Images& domain, const Kernel& kernel) {
  const std::int64_t area = std::int64_t{domain.height} * domain.width;
  ParallelFor(domain.num * domain.channels, 4 * area, [&](std::int64_t plane) {
    const Kernel local = kernel;
    Position position{.image = plane / domain.channels, .channel = plane % domain.channels, .row = 0, .column = 0};
    std::int64_t index = plane * area;
    for (position.row = 0; position.row < domain.height; ++position.row) {
      for (position.column = 0; position.column < domain.width; ++position.column) {
        local.template Run<1>(position, index++);
      }
    }
  });
}

template <int N, class Kernel>
void LoopOverChannels(const Extent& extent, const Kernel& kernel) {
  const std::int64_t packs = extent.channels / N;
  ParallelFor(extent.outer * packs, N * extent.inner, [&](std::int64_t line) {
    const Kernel local = kernel;
    const auto constants = local.template Constants<N>(line % packs * N);
    const std::int64_t start = line * N * extent.inner;
    const std::int64_t end = start + extent.inner;
    for (std::int64_t i = start; i < end; ++i) local.template Run<N>(constants, local.template Inputs<N>(i), i);
  });
}

template <class Kernel>
void Loop(const Channels& domain, const Kernel& kernel) {
  if (domain.wide()) {
    LoopOverChannels<kWide>(domain.extent, kernel);
  } else {
    LoopOverChannels<1>(domain.extent, kernel);
  }
}

template <int N, class Kernel>
void SumOverChannels(const Extent& extent, const Kernel& kernel) {
  constexpr std::int64_t kRun = 256;  // Terms added in fp32, before the sum moves on in fp64.
  ParallelFor(extent.channels / N, N * extent.outer * extent.inner, [&](std::int64_t pack) {
    const Kernel local = kernel;
    const auto constants = local.template Constants<N>(pack * N);
    double first[N] = {};
    double second[N] = {};
    for (std::int64_t outer = 0; outer < extent.outer; ++outer) {
      const std::int64_t start = (outer * extent.channels + pack * N) * extent.inner;
      for (std::int64_t run = start; run < start + extent.inner; run += kRun) {
        const std::int64_t end = std::min(run + kRun, start + extent.inner);
        Sums<N> sums{};
        for (std::int64_t i = run; i < end; ++i) local.template Add<N>(constants, local.template Inputs<N>(i), i, sums);
        for (int lane = 0; lane < N; ++lane) {
          first[lane] += sums.first[lane];
          second[lane] += sums.second[lane];
        }
      }
    }
    for (int lane = 0; lane < N; ++lane) local.Finish(pack * N + lane, first[lane], second[lane]);
  });
}

template <class Kernel>
void Loop(const ChannelSums& domain, const Kernel& kernel) {
  if (domain.wide()) {
    SumOverChannels<kWide>(domain.extent, kernel);
  } else {
    SumOverChannels<1>(domain.extent, kernel);
  }
}

template <class Kernel>
void Loop(const Lines& domain, const Kernel& kernel) {
  ParallelFor(domain.count(), 4 * domain.extent.channels, [&](std::int64_t i) { kernel(Solo{}, domain.LineAt(i)); });
}

template <class Kernel>
void Loop(const Jobs& domain, const Kernel& kernel) {
  ParallelFor(domain.count, domain.cost, [&](std::int64_t job) { kernel(Solo{}, job); });
}

}  // namespace framework::cpu

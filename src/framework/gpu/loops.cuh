// The GPU's loop over each domain of core/domains.hpp, and the macros that instantiate a kernel with one.
#pragma once

#include <cstdint>

#include "framework/core/domains.hpp"
#include "framework/gpu/channel_loops.cuh"
#include "framework/gpu/grid.cuh"
#include "framework/gpu/launch.hpp"

namespace framework::gpu {

template <class Kernel>
__global__ void __launch_bounds__(kThreads) OverIndices(std::int64_t count, Kernel kernel) {
  for (std::int64_t i = ThreadInGrid(); i < count; i += ThreadsInGrid()) kernel(i);
}

template <class Kernel>
void Loop(const Indices& domain, const Kernel& kernel) {
  StartKernel(OverIndices<Kernel>, BlocksFor(domain.count), domain.count, kernel);
}

template <class Kernel>
__global__ void __launch_bounds__(kThreads) OverElements(std::int64_t count, Kernel kernel) {
  const std::int64_t packs = count / kWide;
  for (std::int64_t i = ThreadInGrid(); i < packs; i += ThreadsInGrid()) kernel.template Run<kWide>(i * kWide);
  if (const std::int64_t i = packs * kWide + ThreadInGrid(); i < count) kernel.template Run<1>(i);
}

template <class Kernel>
void Loop(const Elements& domain, const Kernel& kernel) {
  StartKernel(OverElements<Kernel>, BlocksFor(CeilDiv<std::int64_t>(domain.count, kWide)), domain.count, kernel);
}

template <int N, class Kernel>
__global__ void __launch_bounds__(kThreads) OverImages(Images images, Kernel kernel) {
  const std::int64_t count = images.count();
  for (std::int64_t i = ThreadInGrid() * N; i < count; i += ThreadsInGrid() * N) {
    kernel.template Run<N>(images.PositionOf(i), i);
  }
}

template <class Kernel>
void Loop(const Images& domain, const Kernel& kernel) {
  if (domain.wide()) {
    StartKernel(OverImages<kWide, Kernel>, BlocksFor(domain.count() / kWide), domain, kernel);
  } else {
    StartKernel(OverImages<1, Kernel>, BlocksFor(domain.count()), domain, kernel);
  }
}

template <class Team, class Kernel>
__global__ void __launch_bounds__(kThreads) OverLines(Lines lines, Kernel kernel) {
  for (std::int64_t i = ThreadInGrid() / Team::size(); i < lines.count(); i += ThreadsInGrid() / Team::size()) {
    kernel(Team{}, lines.LineAt(i));
  }
}

// Neighbouring threads should read neighbouring elements: along a line if it is contiguous, else across lines.
template <class Kernel>
void Loop(const Lines& domain, const Kernel& kernel) {
  if (domain.extent.inner < kWarp / 4 && domain.extent.channels >= kWarp / 4) {
    StartKernel(OverLines<Warp, Kernel>, BlocksFor(domain.count() * kWarp), domain, kernel);
  } else {
    StartKernel(OverLines<Solo, Kernel>, BlocksFor(domain.count()), domain, kernel);
  }
}

template <class Domain, class Kernel>
void Launch(const Domain& domain, const Kernel& kernel) {
  Loop(domain, kernel);
}

}  // namespace framework::gpu

// Inside namespace framework: INSTANTIATE_KERNEL(Lines, SoftmaxForward);
#define INSTANTIATE_KERNEL(Domain, ...) template void gpu::Launch(const Domain&, const __VA_ARGS__&)

// For a kernel whose first template parameter is the element type. Further arguments follow the type.
#define INSTANTIATE_TYPED_KERNEL(Domain, Kernel, ...)                   \
  INSTANTIATE_KERNEL(Domain, Kernel<float __VA_OPT__(, ) __VA_ARGS__>); \
  INSTANTIATE_KERNEL(Domain, Kernel<BFloat16 __VA_OPT__(, ) __VA_ARGS__>)

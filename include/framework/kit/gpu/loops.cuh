// The GPU's loop over each domain of kit/domains.hpp, and the macros that instantiate a kernel with one.
#pragma once

#include <cstdint>

#include "framework/kit/divisor.hpp"
#include "framework/kit/domains.hpp"
#include "framework/kit/gpu/channel_loops.cuh"
#include "framework/kit/gpu/grid.cuh"
#include "framework/kit/gpu/launch.hpp"

namespace framework::gpu {

template <class Kernel>
__global__ void __launch_bounds__(kThreads) OverIndices(std::int64_t count, Kernel kernel) {
  AwaitEarlierKernels();
  for (std::int64_t i = ThreadInGrid(); i < count; i += ThreadsInGrid()) kernel(i);
}

template <class Kernel>
void Loop(const Indices& domain, const Kernel& kernel) {
  StartKernel(OverIndices<Kernel>, BlocksFor(domain.count), domain.count, kernel);
}

template <class Kernel>
__global__ void __launch_bounds__(kThreads) OverElements(std::int64_t count, Kernel kernel) {
  AwaitEarlierKernels();
  const std::int64_t packs = count / kWide;
  for (std::int64_t i = ThreadInGrid(); i < packs; i += ThreadsInGrid()) kernel.template Run<kWide>(i * kWide);
  if (const std::int64_t i = packs * kWide + ThreadInGrid(); i < count) kernel.template Run<1>(i);
}

template <class Kernel>
void Loop(const Elements& domain, const Kernel& kernel) {
  StartKernel(OverElements<Kernel>, BlocksFor(CeilDiv<std::int64_t>(domain.count, kWide)), domain.count, kernel);
}

// Computes Images::PositionOf without integer divisions, which would take longer than the rest of many kernels.
struct Locator {
  Layout layout;
  Divisor channels;
  Divisor width;
  Divisor height;

  __device__ Position operator()(std::int64_t index) const {
    Position position{};
    if (layout == Layout::kChannelsLast) position.channel = channels.TakeFrom(index);
    position.column = static_cast<int>(width.TakeFrom(index));
    position.row = static_cast<int>(height.TakeFrom(index));
    if (layout == Layout::kPlain) position.channel = channels.TakeFrom(index);
    position.image = index;
    return position;
  }
};

template <int N, class Kernel>
__global__ void __launch_bounds__(kThreads) OverImages(std::int64_t count, Locator locate, Kernel kernel) {
  AwaitEarlierKernels();
  for (std::int64_t i = ThreadInGrid() * N; i < count; i += ThreadsInGrid() * N) kernel.template Run<N>(locate(i), i);
}

template <class Kernel>
void Loop(const Images& domain, const Kernel& kernel) {
  const std::int64_t count = domain.count();
  const Locator locate{domain.layout, Divisor(domain.channels), Divisor(domain.width), Divisor(domain.height)};
  if (domain.wide()) {
    StartKernel(OverImages<kWide, Kernel>, BlocksFor(count / kWide), count, locate, kernel);
  } else {
    StartKernel(OverImages<1, Kernel>, BlocksFor(count), count, locate, kernel);
  }
}

template <class Team, class Kernel>
__global__ void __launch_bounds__(kThreads) OverLines(Lines lines, Kernel kernel) {
  AwaitEarlierKernels();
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

template <class Kernel>
__global__ void __launch_bounds__(kThreads) OverJobs(std::int64_t count, Kernel kernel) {
  AwaitEarlierKernels();
  for (std::int64_t job = blockIdx.x; job < count; job += gridDim.x) kernel(Block{}, job);
}

template <class Kernel>
void Loop(const Jobs& domain, const Kernel& kernel) {
  StartKernel(OverJobs<Kernel>, BlocksFor(domain.count * kThreads), domain.count, kernel);
}

template <class Domain, class Kernel>
void Launch(const Domain& domain, const Kernel& kernel) {
  Loop(domain, kernel);
}

}  // namespace framework::gpu

// Use this inside namespace framework, as in INSTANTIATE_KERNEL(Lines, SoftmaxForward);
#define INSTANTIATE_KERNEL(Domain, ...) template void gpu::Launch(const Domain&, const __VA_ARGS__&)

// This instantiates a kernel whose first template parameter is the element type. Further arguments follow the type.
#define INSTANTIATE_TYPED_KERNEL(Domain, ...) \
  FRAMEWORK_ELEMENT_TYPES(FRAMEWORK_INSTANTIATE_FOR_TYPE, Domain, __VA_ARGS__) static_assert(true)
#define FRAMEWORK_INSTANTIATE_FOR_TYPE(T, data_type, name, Domain, Kernel, ...) \
  INSTANTIATE_KERNEL(Domain, Kernel<T __VA_OPT__(, ) __VA_ARGS__>);

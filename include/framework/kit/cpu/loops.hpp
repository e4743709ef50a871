// The CPU's loop over each domain of kit/domains.hpp. Results do not depend on the number of threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "framework/kit/cpu/instruction_set.hpp"
#include "framework/kit/cpu/threads.hpp"
#include "framework/kit/domains.hpp"

namespace framework::cpu {

// Calls body(kernel, i) for each i below `count`, threaded and vectorised. It gets a copy of the kernel: the compiler
// then knows that no store changes its pointers.
template <class Kernel, class Body>
void ForEach(std::int64_t count, std::int64_t cost, const Kernel& kernel, const Body& body) {
  ParallelRanges(count, cost, [&](std::int64_t begin, std::int64_t end) {
    CallVectorised([&, begin, end] {
      const Kernel local = kernel;
      const Body local_body = body;
      for (std::int64_t i = begin; i < end; ++i) local_body(local, i);
    });
  });
}

template <class Kernel>
void Loop(const Indices& domain, const Kernel& kernel) {
  ForEach(domain.count, domain.cost, kernel, [](const Kernel& k, std::int64_t i) { k(i); });
}

template <class Kernel>
void Loop(const Elements& domain, const Kernel& kernel) {
  const std::int64_t packs = domain.count / kWide;
  ForEach(packs, kWide, kernel, [](const Kernel& k, std::int64_t pack) { k.template Run<kWide>(pack * kWide); });
  for (std::int64_t i = packs * kWide; i < domain.count; ++i) kernel.template Run<1>(i);
}

// A kernel over Images may say that its lanes can start at any channel, whatever their number, and that running
// one twice does no harm.
template <class Kernel>
concept WideAnywhere = Kernel::kWideAnywhere;

template <class Kernel>
void Loop(const Images& domain, const Kernel& kernel) {
  const bool plain = domain.layout == Layout::kPlain;
  const std::int64_t planes = plain ? domain.channels : 1;
  const std::int64_t depth = plain ? 1 : domain.channels;
  const std::int64_t wide = domain.wide() || WideAnywhere<Kernel> ? depth / kWide * kWide : 0;
  const auto run_row = [=](const Kernel& k, std::int64_t row) {
    std::int64_t index = row * domain.width * depth;
    Position position{};
    position.row = static_cast<int>(TakeCoordinate(row, domain.height));
    const std::int64_t first = TakeCoordinate(row, planes);
    position.image = row;
    for (position.column = 0; position.column < domain.width; ++position.column) {
      for (position.channel = first; position.channel < wide; position.channel += kWide, index += kWide) {
        k.template Run<kWide>(position, index);
      }
      if (wide != 0 && wide != depth) {  // The last lanes overlap those before them.
        position.channel = depth - kWide;
        index += depth - wide;
        k.template Run<kWide>(position, index - kWide);
        continue;
      }
      for (; position.channel < first + depth; ++position.channel) k.template Run<1>(position, index++);
    }
  };
  ForEach(domain.num * planes * domain.height, 4 * depth * domain.width, kernel, run_row);
}

// Returns the constants for each pack of a period, image after image.
template <int N, class Kernel>
auto AllConstants(const Channels& domain, const Kernel& kernel) {
  std::vector<decltype(kernel.Constants(LaneChannels<N>{}))> constants;
  const std::int64_t period = domain.Period(N);
  constants.reserve(domain.images * period / N);
  for (std::int64_t image = 0; image < domain.images; ++image) {
    for (std::int64_t column = 0; column < period; column += N) {
      constants.push_back(kernel.Constants(domain.At<N>(image, column)));
    }
  }
  return constants;
}

// With the channels innermost, goes through memory in order, a period at a time.
template <int N, class Kernel>
void LoopOverRows(const Channels& domain, const Kernel& kernel) {
  const auto all_constants = AllConstants<N>(domain, kernel);
  const auto* first_constants = all_constants.data();
  const std::int64_t period = domain.Period(N);
  const std::int64_t count = domain.extent.count();
  const std::int64_t rows = CeilDiv(count, period);
  ForEach(domain.images * rows, period, kernel, [=](const Kernel& k, std::int64_t image) {
    const std::int64_t row = TakeCoordinate(image, rows);
    const auto* constants = first_constants + image * (period / N);
    const std::int64_t end = image * count + std::min((row + 1) * period, count);
    for (std::int64_t i = image * count + row * period; i < end; i += N) {
      k.template Run<N>(*constants++, k.template Inputs<N>(i), i);
    }
  });
}

template <class Kernel>
void Loop(const Channels& domain, const Kernel& kernel) {
  const Extent extent = domain.extent;
  if (extent.count() == 0) return;
  if (domain.wide()) return LoopOverRows<kWide>(domain, kernel);
  if (extent.inner == 1 && extent.outer * domain.images > 1) return LoopOverRows<1>(domain, kernel);
  ForEach(extent.outer * extent.channels, extent.inner, kernel, [=](const Kernel& k, std::int64_t line) {
    const auto constants = k.Constants(LaneChannels<1>{line % extent.channels});
    const std::int64_t end = (line + 1) * extent.inner;
    for (std::int64_t i = line * extent.inner; i < end; ++i) k.template Run<1>(constants, k.template Inputs<1>(i), i);
  });
}

// At most this many terms are added in fp32, before a sum continues in fp64.
inline constexpr std::int64_t kLongestRun = 256;

// With the channels innermost, runs of rows are summed side by side, and then their sums.
template <int N, class Kernel>
void SumOverRows(const Channels& domain, const Kernel& kernel) {
  const auto all_constants = AllConstants<N>(domain, kernel);
  const auto* first_constants = all_constants.data();
  const std::int64_t period = domain.Period(N);
  const std::int64_t packs = period / N;
  const std::int64_t count = domain.extent.count();
  const std::int64_t length = period * std::clamp<std::int64_t>(32 * kLongestRun / period, 32, kLongestRun);
  const std::int64_t runs = CeilDiv(count, length);
  std::vector<Sums<N>> all_sums(domain.images * runs * packs);
  Sums<N>* first_sums = all_sums.data();
  ForEach(domain.images * runs, length, kernel, [=](const Kernel& k, std::int64_t image) {
    Sums<N>* sums = first_sums + image * packs;
    const std::int64_t run = TakeCoordinate(image, runs);
    const auto* constants = first_constants + image * packs;
    const std::int64_t end = image * count + std::min((run + 1) * length, count);
    for (std::int64_t i = image * count + run * length; i < end;) {
      for (std::int64_t pack = 0; pack < packs && i < end; ++pack, i += N) {
        Sums<N> sum = sums[pack];
        k.template Add<N>(constants[pack], k.template Inputs<N>(i), i, sum);
        sums[pack] = sum;
      }
    }
  });
  std::vector<std::pair<double, double>> totals(domain.images * period);
  ParallelFor(domain.images * packs, 2 * N * runs, [&](std::int64_t pack) {
    const Sums<N>* sums = first_sums + pack / packs * runs * packs + pack % packs;
    for (std::int64_t run = 0; run < runs; ++run) {
      for (int lane = 0; lane < N; ++lane) {
        totals[pack * N + lane].first += sums[run * packs].first[lane];
        totals[pack * N + lane].second += sums[run * packs].second[lane];
      }
    }
  });
  const std::int64_t channels = domain.extent.channels;
  ParallelFor(domain.images * channels, kWide, [&](std::int64_t channel) {
    double first = 0;
    double second = 0;
    for (std::int64_t column = channel % channels; column < period; column += channels) {
      first += totals[channel / channels * period + column].first;
      second += totals[channel / channels * period + column].second;
    }
    kernel.Finish(channel, first, second);
  });
}

template <class Kernel>
void Loop(const ChannelSums& domain, const Kernel& kernel) {
  const Extent extent = domain.extent;
  if (extent.channels == 0) return;
  if (domain.channels().wide()) return SumOverRows<kWide>(domain.channels(), kernel);
  if (extent.inner == 1) return SumOverRows<1>(domain.channels(), kernel);
  ParallelFor(extent.channels, extent.outer * extent.inner, [&](std::int64_t channel) {
    const Kernel k = kernel;
    const auto constants = k.Constants(LaneChannels<1>{channel});
    double first = 0;
    double second = 0;
    for (std::int64_t outer = 0; outer < extent.outer; ++outer) {
      const std::int64_t start = (outer * extent.channels + channel) * extent.inner;
      for (std::int64_t run = start; run < start + extent.inner; run += kLongestRun) {
        const std::int64_t end = std::min(run + kLongestRun, start + extent.inner);
        Sums<1> sums{};
        for (std::int64_t i = run; i < end; ++i) k.template Add<1>(constants, k.template Inputs<1>(i), i, sums);
        first += sums.first[0];
        second += sums.second[0];
      }
    }
    k.Finish(channel, first, second);
  });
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

#include "framework/compute/host_kernels.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "framework/cpu/vectors.hpp"

namespace framework::cpu {
namespace {

template <int W, int... kLanes>
auto LowBytes(const typename VectorOf<W>::Integers& integers, std::integer_sequence<int, kLanes...> /*lanes*/) {
  const auto bytes = reinterpret_cast<VectorOf<W>::Bytes>(integers);
  return __builtin_shufflevector(bytes, bytes, (kLanes * sizeof(std::int32_t))...);
}

// The first maximum in row order wins, and NaN beats everything.
template <int W>
void FindMaximaOfWindow(const PoolingGeometry& g, int row, int column, const float* image, float* y,
                        std::uint8_t* chosen) {
  using Integers = VectorOf<W>::Integers;
  const Range down = g.rows.Cells(row);
  const Range across = g.columns.Cells(column);
  const std::int64_t channels = g.bottom.channels;
  const std::int64_t pitch = g.bottom.width * channels;
  const int first_cell = g.CellInWindow(down.begin, across.begin, row, column);
  for (std::int64_t vector = 0; vector * W < channels; ++vector) {
    const std::int64_t channel = StartOfVector<W>(vector, channels);
    const float* corner = image + down.begin * pitch + across.begin * channels + channel;
    Vector<W> best = LoadVector<W>(corner);
    Integers cell = Integers{} + first_cell;
    for (int i = 0; i < down.end - down.begin; ++i) {
      Integers here = Integers{} + (first_cell + i * g.columns.kernel);
      for (int j = 0; j < across.end - across.begin; ++j, here += 1) {
        const Vector<W> value = LoadVector<W>(corner + i * pitch + j * channels);
        const Integers wins = (value > best) | (value != value);  // NOLINT(misc-redundant-expression): it finds NaN.
        best = wins ? value : best;
        cell = wins ? here : cell;
      }
    }
    StoreVector(y + channel, best);
    const auto bytes = LowBytes<W>(cell, std::make_integer_sequence<int, W>{});
    std::memcpy(chosen + channel, &bytes, W);
  }
}

// Returns whether the channels alternate between runs of two arrays, as they do after a shuffle of two groups.
bool Interleaves(std::span<const ChannelSource> sources) {
  for (std::size_t i = 2; i < sources.size(); ++i) {
    if (sources[i] != ChannelSource{static_cast<const float*>(sources[i - 2].first) + 1, sources[i - 2].pitch})
      return false;
  }
  return sources.size() % 2 == 0;
}

}  // namespace

bool FindMaxima(const PoolingGeometry& g, const float* x, float* y, std::uint8_t* chosen) {
  const auto has_cells = [](const PoolingAxis& axis) {
    return axis.pad < axis.kernel && axis.Start(axis.out - 1) < axis.in;
  };
  if (g.top.layout != Layout::kChannelsLast || VectorWidth() == 0 || g.top.channels < VectorWidth() ||
      !has_cells(g.rows) || !has_cells(g.columns))
    return false;
  const std::int64_t channels = g.top.channels;
  ForEachWithVectors(g.top.num * g.top.height, 4 * g.top.width * channels, [=]<int W>(std::int64_t line) {
    const float* image = x + g.bottom.PlaneStart(line / g.top.height, 0);
    for (int column = 0; column < g.top.width; ++column) {
      const std::int64_t index = (line * g.top.width + column) * channels;
      FindMaximaOfWindow<W>(g, static_cast<int>(line % g.top.height), column, image, y + index, chosen + index);
    }
  });
  return true;
}

void MoveParts(std::span<const JoinedPart> parts, float* whole, std::int64_t rows, std::int64_t width, bool to_whole) {
  ParallelFor(rows, width, [=](std::int64_t row) {
    for (const JoinedPart& part : parts) {
      if (part.array == nullptr) continue;
      float* in_part = static_cast<float*>(part.array) + row * part.width;
      float* in_whole = whole + row * width + part.start;
      std::copy_n(to_whole ? in_part : in_whole, part.width, to_whole ? in_whole : in_part);
    }
  });
}

void GatherChannels(std::span<const ChannelSource> sources, std::int64_t pixels, float* to) {
  const std::int64_t channels = std::ssize(sources);
  const bool interleaves = Interleaves(sources);
  ParallelFor(pixels, 4 * channels, [=](std::int64_t pixel) {
    const auto from = [&](std::int64_t channel) {
      return static_cast<const float*>(sources[channel].first) + pixel * sources[channel].pitch;
    };
    float* out = to + pixel * channels;
    if (!interleaves) {
      for (std::int64_t channel = 0; channel < channels; ++channel) out[channel] = *from(channel);
      return;
    }
    const float* even = from(0);
    const float* odd = from(1);
#pragma omp simd
    for (std::int64_t pair = 0; pair < channels / 2; ++pair) {
      out[2 * pair] = even[pair];
      out[2 * pair + 1] = odd[pair];
    }
  });
}

}  // namespace framework::cpu

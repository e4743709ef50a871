// The kernels of DropBlock.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"
#include "framework/kit/random.hpp"

namespace framework::darknet {

struct DroppedBlock {
  int top;
  int left;
  int side;  // It is 0 in a plane that keeps all its cells.
  float gain;
};

// Runs over Indices, one for each image. It draws a block for each of its planes, and the gain that makes up for them.
struct DrawBlocks {
  Images images;
  float probability;
  float side;
  float full_after;
  const float* seen;
  std::uint64_t seed;
  const std::int64_t* pass;
  DroppedBlock* blocks;

  HOST_DEVICE void operator()(std::int64_t image) const {
    const float strength = *seen < full_after ? *seen / full_after : 1;
    const int size =
        static_cast<int>(Min(Max(strength * side, 1.F), static_cast<float>(Min(images.height, images.width))));
    const float covered = static_cast<float>(size) * static_cast<float>(size);
    const float area = static_cast<float>(images.height) * static_cast<float>(images.width);
    // Each cell is a candidate by itself, and a plane with any candidate loses one block.
    const float chance = -expm1f(area * log1pf(-strength * probability / covered));
    const auto start = [size](float draw, int cells) {
      return Min(static_cast<int>(draw * static_cast<float>(cells)), cells - size);
    };
    const std::int64_t first = image * images.channels;
    float dropped = 0;
    for (std::int64_t plane = first; plane < first + images.channels; ++plane) {
      const RandomBlock random = Philox(seed, *pass, plane);
      const bool drops = random.Uniform(0) < chance;
      blocks[plane] = {start(random.Uniform(1), images.height), start(random.Uniform(2), images.width),
                       drops ? size : 0, 1};
      dropped += drops ? covered : 0;
    }
    const float kept = 1 - dropped / (area * static_cast<float>(images.channels));
    for (std::int64_t plane = first; plane < first + images.channels; ++plane)
      blocks[plane].gain = kept > 0 ? 1 / kept : 0;
  }
};

// Runs over Images, and serves both passes.
template <class T>
struct ApplyBlocks {
  std::int64_t channels;
  const DroppedBlock* blocks;
  const T* from;
  T* to;

  template <int N>
  HOST_DEVICE void Run(const Position& p, std::int64_t i) const {
    const auto values = Load<N>(from + i);
    Store(to + i, MakeLanes<N>([&](int j) {
            const DroppedBlock& block = blocks[p.image * channels + p.channel + j];
            const int down = p.row - block.top;
            const int across = p.column - block.left;
            return Min(down, across) >= 0 && Max(down, across) < block.side ? 0.F : block.gain * values[j];
          }));
  }
};

}  // namespace framework::darknet

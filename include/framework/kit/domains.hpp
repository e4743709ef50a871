// The shapes of loop that a kernel can be launched over. A kernel is a struct of pointers and sizes with the
// HOST_DEVICE members that its domain lists; kit/cpu/loops.hpp and kit/gpu/loops.cuh supply the loop around them.
// Members that are templates on `int N` handle N adjacent elements: kWide where the domain allows it, else 1.
#pragma once

#include <cstdint>
#include <numeric>

#include "framework/format.hpp"
#include "framework/kit/lanes.hpp"

namespace framework {

class Workspace;

// void operator()(int64_t index) const;
struct Indices {
  std::int64_t count = 0;
  // The cost is roughly the number of elements touched for each index. It decides whether threads are worth waking.
  std::int64_t cost = 1;
};

// Every element of arrays that all have one layout, whichever it is.
//
// template <int N> void Run(int64_t index) const;
struct Elements {
  std::int64_t count = 0;
};

struct Position {
  std::int64_t image;
  std::int64_t channel;
  int row;
  int column;
};

// Every element of a batch of images, in the order of memory. Lanes are channels.
//
// template <int N> void Run(const Position& position, int64_t index) const;
struct Images {
  std::int64_t num = 0;
  std::int64_t channels = 0;
  int height = 0;
  int width = 0;
  Layout layout = Layout::kPlain;

  HOST_DEVICE std::int64_t count() const { return num * channels * height * width; }
  HOST_DEVICE bool wide() const { return layout == Layout::kChannelsLast && channels % kWide == 0; }

  // Element (image, channel, row, column) is at PlaneStart(image, channel) + (row * width + column) * pixel_stride().
  HOST_DEVICE std::int64_t PlaneStart(std::int64_t image, std::int64_t channel) const {
    const std::int64_t area = std::int64_t{height} * width;
    return image * channels * area + (layout == Layout::kPlain ? channel * area : channel);
  }
  HOST_DEVICE std::int64_t pixel_stride() const { return layout == Layout::kPlain ? 1 : channels; }

  HOST_DEVICE Position PositionOf(std::int64_t index) const {
    Position position{};
    if (layout == Layout::kChannelsLast) position.channel = TakeCoordinate(index, channels);
    position.column = static_cast<int>(TakeCoordinate(index, width));
    position.row = static_cast<int>(TakeCoordinate(index, height));
    if (layout == Layout::kPlain) position.channel = TakeCoordinate(index, channels);
    position.image = index;
    return position;
  }
};

// The channel of each of N lanes.
template <int N>
struct LaneChannels {
  std::int64_t channel[N];

  HOST_DEVICE std::int64_t operator[](int i) const { return channel[i]; }
};

// Every element, with constants that depend on its channel. Loading is apart from computing, so that the loop can keep
// the constants in registers and several loads in flight.
//
// template <int N> auto Constants(const LaneChannels<N>& channels) const;
// template <int N> auto Inputs(int64_t index) const;
// template <int N> void Run(const auto& constants, const auto& inputs, int64_t index) const;
struct Channels {
  Extent extent;
  // This many arrays of that extent follow each other, and each has channels of its own: those of the second are
  // numbered from extent.channels on. More than one needs an `inner` of 1.
  std::int64_t images = 1;

  bool wide() const { return extent.inner == 1 && extent.count() % kWide == 0; }

  // With an `inner` of 1, packs of N lanes meet the same channels again after this many elements. So an array with any
  // number of channels is a matrix of whole packs, whose last row may be short.
  std::int64_t Period(int lanes) const { return std::lcm(extent.channels, std::int64_t{lanes}); }

  // Returns the channels of the lanes that start at a column of that matrix.
  template <int N>
  HOST_DEVICE LaneChannels<N> At(std::int64_t image, std::int64_t column) const {
    LaneChannels<N> lanes;
    std::int64_t channel = column < extent.channels ? column : TakeCoordinate(column, extent.channels);
    UNROLL
    for (int i = 0; i < N; ++i) {
      lanes.channel[i] = image * extent.channels + channel;
      if (++channel == extent.channels) channel = 0;
    }
    return lanes;
  }
};

template <int N>
struct Sums {
  Lanes<N> first;
  Lanes<N> second;
};

// Two sums for each channel, in an order that is the same on every run. Constants and Inputs as for Channels, then:
//
// template <int N> void Add(const auto& constants, const auto& inputs, int64_t index, Sums<N>& sums) const;
// void Finish(int64_t channel, double first, double second) const;
struct ChannelSums {
  Extent extent;
  Workspace* workspace = nullptr;
  std::int64_t images = 1;

  static ChannelSums Over(const Channels& channels, Workspace& workspace) {
    return {channels.extent, &workspace, channels.images};
  }
  Channels channels() const { return {extent, images}; }
};

// One line through an array along its middle axis.
struct Line {
  std::int64_t index;  // The line's number among all outer x inner lines.
  std::int64_t start;
  std::int64_t stride;
  std::int64_t length;

  HOST_DEVICE std::int64_t At(std::int64_t k) const { return start + k * stride; }
};

// Every line along the middle axis, each by a team of threads. The team's loop over a line is
// `for (k = team.rank(); k < line.length; k += team.size())`; all of it must reach each team.Sum(x) and team.Max(x).
//
// template <class Team> void operator()(Team team, const Line& line) const;
struct Lines {
  Extent extent;

  HOST_DEVICE std::int64_t count() const { return extent.outer * extent.inner; }
  HOST_DEVICE Line LineAt(std::int64_t index) const {
    std::int64_t outer = index;
    const std::int64_t inner = TakeCoordinate(outer, extent.inner);
    return {index, outer * extent.channels * extent.inner + inner, extent.inner, extent.channels};
  }
};

// Jobs with steps that depend on each other, such as going down a sorted list. On the GPU each has a whole block for
// its team. All of the team must reach each team.Least(key), team.Count(n) and team.Sync(), and then sees what any of
// it wrote before.
//
// template <class Team> void operator()(Team team, int64_t job) const;
struct Jobs {
  std::int64_t count = 0;
  std::int64_t cost = 1;  // The cost means the same as in Indices.
};

// A team that consists of one thread.
struct Solo {
  HOST_DEVICE static int rank() { return 0; }
  HOST_DEVICE static int size() { return 1; }
  HOST_DEVICE static float Sum(float value) { return value; }
  HOST_DEVICE static float Max(float value) { return value; }
  HOST_DEVICE static std::uint64_t Least(std::uint64_t key) { return key; }
  HOST_DEVICE static int Count(int share) { return share; }
  HOST_DEVICE static void Sync() {}
};

}  // namespace framework

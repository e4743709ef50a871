// The kernels of NormalizeChannels.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/kit/domains.hpp"

namespace framework::darknet {

enum class ChannelTerm : std::uint8_t { kRelu, kExp, kExpBelowMax };  // These have the order of the schema's enum.

// The terms of one line of channels. Exponentials are scaled down together with the 1e-4, so that none overflows.
struct ChannelShares {
  static constexpr float kEps = 1e-4F;

  template <class Team>
  HOST_DEVICE ChannelShares(Team team, const Line& line, ChannelTerm kind, const float* x) : kind(kind) {
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) largest = Max(largest, x[line.At(k)]);
    largest = team.Max(largest);
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) divisor += TermOf(x[line.At(k)]);
    divisor = team.Sum(divisor) + kEps * (kind == ChannelTerm::kExp ? expf(-largest) : 1);
  }

  HOST_DEVICE float TermOf(float x) const { return kind == ChannelTerm::kRelu ? Max(x, 0.F) : expf(x - largest); }
  HOST_DEVICE float ShareOf(float x) const { return TermOf(x) / divisor; }

  ChannelTerm kind;
  float largest = -INFINITY;
  float divisor = 0;
};

// Both kernels run over Lines.
struct NormalizeChannels {
  ChannelTerm kind;
  const float* x;
  float* y;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    const ChannelShares shares(team, line, kind, x);
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) y[line.At(k)] = shares.ShareOf(x[line.At(k)]);
  }
};

struct NormalizeChannelsGradient {
  ChannelTerm kind;
  const float* x;
  const float* dy;
  float* dx;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    const ChannelShares shares(team, line, kind, x);
    float dot = 0;
    float maxima = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      dot += dy[line.At(k)] * shares.ShareOf(x[line.At(k)]);
      maxima += x[line.At(k)] == shares.largest ? 1 : 0;
    }
    dot = team.Sum(dot);
    maxima = team.Sum(maxima);
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      const float value = x[line.At(k)];
      const float slope = kind == ChannelTerm::kRelu ? (value > 0 ? 1.F : 0.F) : shares.TermOf(value);
      // Subtracting the largest value makes the weight of the 1e-4 depend on it.
      const bool moves_eps = kind == ChannelTerm::kExpBelowMax && value == shares.largest;
      dx[line.At(k)] =
          (slope * (dy[line.At(k)] - dot) - (moves_eps ? ChannelShares::kEps * dot / maxima : 0)) / shares.divisor;
    }
  }
};

}  // namespace framework::darknet

// The kernels of an inner product with an angular margin. GEMMs compute the plain scores and their gradients, and these
// kernels correct each item's label.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "framework/kit/domains.hpp"
#include "framework/layers/loss/labels.hpp"

namespace framework {

// What the margin adds to the derivatives of a label's score: extra w + along_x x for the features, and
// extra x + along_w w for the weights.
struct MarginDerivatives {
  std::int64_t label;  // It is -1 for a label that is out of range.
  float extra;
  float along_x;
  float along_w;
};

// psi = (-1)^k cos(m theta) - 2 k for theta from k pi / m to (k + 1) pi / m, and its derivative by cos(theta).
struct Psi {
  float value;
  float derivative;

  // cos(m theta) is a Chebyshev polynomial of the cosine.
  HOST_DEVICE static Psi Of(float cosine, int m) {
    Psi before{1, 0};
    Psi now{cosine, 1};
    int k = 0;
    for (int j = 1; j < m; ++j) {
      const Psi next{2 * cosine * now.value - before.value,
                     2 * now.value + 2 * cosine * now.derivative - before.derivative};
      before = now;
      now = next;
      if (cosine < cosf(std::numbers::pi_v<float> * static_cast<float>(j) / static_cast<float>(m))) k = j;
    }
    const float sign = k % 2 == 0 ? 1 : -1;
    return {sign * now.value - 2 * static_cast<float>(k), sign * now.derivative};
  }
};

// The weight of the plain score, which falls from pass to pass.
struct Annealing {
  const std::int64_t* pass;
  float first_pass;
  float base;
  float gamma;
  float power;
  float least;

  HOST_DEVICE float Lambda() const {
    return Max(least, base * powf(1 + gamma * (first_pass + static_cast<float>(*pass)), -power));
  }
};

// Runs over Lines, one for each item's features.
struct ApplyMargin {
  const float* x;
  const float* weights;
  ClassLabels labels;
  int margin;
  Annealing annealing;
  bool rescales;  // The margin's two derivatives by the features are scaled to length 1, as in SphereFace.
  float* scores;
  float* lambda_top;
  MarginDerivatives* derivatives;

  template <class Team>
  HOST_DEVICE void operator()(Team team, const Line& line) const {
    constexpr float kTiny = 1e-9F;
    const std::int64_t label = labels.At(line.index);
    const float* w = weights + Max<std::int64_t>(label, 0) * line.length;
    float xx = 0;
    float ww = 0;
    float wx = 0;
    for (std::int64_t k = team.rank(); k < line.length; k += team.size()) {
      xx += x[line.At(k)] * x[line.At(k)];
      ww += w[k] * w[k];
      wx += w[k] * x[line.At(k)];
    }
    const float x_norm = sqrtf(team.Sum(xx));
    const float w_norm = sqrtf(team.Sum(ww));
    const float dot = team.Sum(wx);
    if (team.rank() != 0) return;

    const float lambda = annealing.Lambda();
    const float cosine = dot / (x_norm * w_norm + kTiny);
    const Psi psi = Psi::Of(cosine, margin);
    const float radial = psi.value - cosine * psi.derivative;
    const float along_x = radial * w_norm / Max(x_norm, kTiny);
    const float length = rescales ? Max(hypotf(psi.derivative, along_x), kTiny) : 1;
    derivatives[line.index] = {label, (psi.derivative / length - 1) / (1 + lambda), along_x / length / (1 + lambda),
                               radial * x_norm / Max(w_norm, kTiny) / (1 + lambda)};
    if (label >= 0)
      scores[line.index * labels.guard.limit + label] = (lambda * dot + x_norm * w_norm * psi.value) / (1 + lambda);
    if (line.index == 0) *lambda_top = lambda;
  }
};

// Runs over Indices, one for each element of the features, and adds to the gradients that are not null. For the
// weights, the first item of each class does the work of all of them.
struct MarginGradients {
  const MarginDerivatives* derivatives;
  std::int64_t items;
  std::int64_t features;
  std::int64_t classes;
  const float* x;
  const float* weights;
  const float* d_scores;
  float* dx;
  float* d_weights;

  HOST_DEVICE void operator()(std::int64_t i) const {
    std::int64_t item = i;
    const std::int64_t feature = TakeCoordinate(item, features);
    const MarginDerivatives own = derivatives[item];
    if (own.label < 0) return;
    const float w = weights[own.label * features + feature];
    if (dx != nullptr) dx[i] += d_scores[item * classes + own.label] * (own.extra * w + own.along_x * x[i]);
    if (d_weights == nullptr) return;
    float sum = 0;
    for (std::int64_t other = 0; other < items; ++other) {
      const MarginDerivatives d = derivatives[other];
      if (d.label != own.label) continue;
      if (other < item) return;
      sum += d_scores[other * classes + d.label] * (d.extra * x[other * features + feature] + d.along_w * w);
    }
    d_weights[own.label * features + feature] += sum;
  }
};

}  // namespace framework

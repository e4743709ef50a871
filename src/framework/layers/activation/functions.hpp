// The functions of one element that layers apply. See elementwise_kernels.hpp. Where the slope follows from y alone,
// the backward pass reads that, so that the layer can overwrite its input.
#pragma once

#include <cmath>

#include "framework/compute/logistic.hpp"
#include "framework/compute/sign.hpp"
#include "framework/layers/activation/elementwise_kernels.hpp"

namespace framework {

// y = 1 / (1 + e^-x).
struct Sigmoid {
  static Reads backward_reads() { return Reads::kTop; }

  HOST_DEVICE static float Value(float x) { return Logistic(x); }
  HOST_DEVICE static float Slope(float y) { return y * (1 - y); }
};

struct Tanh {
  static Reads backward_reads() { return Reads::kTop; }

  HOST_DEVICE static float Value(float x) { return tanhf(x); }
  HOST_DEVICE static float Slope(float y) { return 1 - y * y; }
};

// y = x where x > 0, otherwise alpha (e^x - 1). Clevert et al., 2015.
struct Elu {
  float alpha;

  // A negative alpha makes y positive on both sides.
  Reads backward_reads() const { return alpha >= 0 ? Reads::kTop : Reads::kBottom; }

  HOST_DEVICE float Value(float x) const { return x > 0 ? x : alpha * expm1f(x); }
  HOST_DEVICE float Slope(float seen) const { return seen > 0 ? 1 : alpha >= 0 ? seen + alpha : alpha * expf(seen); }
};

// y = x sigmoid(beta x). Ramachandran et al., 2017.
struct Swish {
  float beta;

  static Reads backward_reads() { return Reads::kBottom; }

  HOST_DEVICE float Value(float x) const { return x * Logistic(beta * x); }
  HOST_DEVICE float Slope(float x) const {
    const float gate = Logistic(beta * x);
    return gate + beta * x * Sigmoid::Slope(gate);
  }
};

// y = x tanh(log(1 + e^x)). Misra, 2019.
struct Mish {
  static Reads backward_reads() { return Reads::kBottom; }

  // With n = e^x (e^x + 2), the tanh is n / (n + 2): one exponential in place of three. From x = 20 on it is 1.
  HOST_DEVICE static float Gate(float x) {
    const float e = expf(Min(x, 20.F));
    return e * (e + 2) / (e * (e + 2) + 2);
  }
  HOST_DEVICE static float Value(float x) { return x * Gate(x); }
  HOST_DEVICE static float Slope(float x) { return Gate(x) + x * Tanh::Slope(Gate(x)) * Logistic(x); }
};

// y = log(1 + e^x).
struct Softplus {
  static Reads backward_reads() { return Reads::kTop; }

  HOST_DEVICE static float Value(float x) { return Max(x, 0.F) + log1pf(expf(-fabsf(x))); }
  HOST_DEVICE static float Slope(float y) { return -expm1f(-y); }
};

// The gradient passes at both bounds.
struct Clip {
  float low;
  float high;

  static Reads backward_reads() { return Reads::kBottom; }

  HOST_DEVICE float Value(float x) const { return Min(Max(x, low), high); }
  HOST_DEVICE float Slope(float x) const { return x >= low && x <= high ? 1 : 0; }
};

// A ReLU that stops at 6. Krizhevsky, 2010.
struct Relu6 {
  float negative_slope;

  Reads backward_reads() const { return negative_slope >= 0 ? Reads::kTop : Reads::kBottom; }

  HOST_DEVICE float Value(float x) const { return Min(Max(x, 0.F), 6.F) + negative_slope * Min(x, 0.F); }
  HOST_DEVICE float Slope(float seen) const { return seen <= 0 ? negative_slope : seen < 6 ? 1 : 0; }
};

struct Magnitude {
  static Reads backward_reads() { return Reads::kBottom; }

  HOST_DEVICE static float Value(float x) { return fabsf(x); }
  HOST_DEVICE static float Slope(float x) { return Sign(x); }
};

// y = 1 where x > threshold, otherwise 0.
struct Threshold {
  float threshold;

  static Reads backward_reads() { return Reads::kNothing; }

  HOST_DEVICE float Value(float x) const { return x > threshold ? 1 : 0; }
  HOST_DEVICE static float Slope(float /*unused*/) { return 0; }
};

// y = (shift + scale x)^power.
struct Power {
  float power;
  float scale;
  float shift;

  HOST_DEVICE bool linear() const { return power == 1 || power == 0 || scale == 0; }
  Reads backward_reads() const { return linear() ? Reads::kNothing : Reads::kBottom; }

  HOST_DEVICE float Value(float x) const { return Raise(shift + scale * x, power); }
  HOST_DEVICE float Slope(float x) const {
    return power * scale * (linear() ? 1 : Raise(shift + scale * x, power - 1));
  }

  // Most nets only rescale or square, and powf would be slower than their memory.
  HOST_DEVICE static float Raise(float base, float exponent) {
    return exponent == 1 ? base : exponent == 2 ? base * base : powf(base, exponent);
  }
};

// y = e^(shift + scale x).
struct Exponential {
  float scale;
  float shift;

  static Reads backward_reads() { return Reads::kTop; }

  HOST_DEVICE float Value(float x) const { return expf(shift + scale * x); }
  HOST_DEVICE float Slope(float y) const { return scale * y; }
};

// y = factor ln(shift + scale x).
struct Logarithm {
  float factor;
  float scale;
  float shift;

  static Reads backward_reads() { return Reads::kBottom; }

  HOST_DEVICE float Value(float x) const { return factor * logf(shift + scale * x); }
  HOST_DEVICE float Slope(float x) const { return factor * scale / (shift + scale * x); }
};

}  // namespace framework

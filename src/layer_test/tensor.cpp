#include "layer_test/tensor.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <ranges>
#include <stdexcept>

#include "framework/error.hpp"
#include "framework/kit/random.hpp"

namespace framework::test {
namespace {

std::string Kind(const std::string& name) { return name.substr(0, name.find(' ')); }

}  // namespace

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  constexpr std::size_t kMostShown = 32;
  out << '(' << ToString(tensor.shape) << ')';
  for (const float value : tensor.values | std::views::take(kMostShown)) out << ' ' << value;
  return out << (tensor.values.size() > kMostShown ? " ..." : "");
}

Tensor Values(const Blob& blob) { return {blob.shape(), {blob.cpu_data(), blob.cpu_data() + blob.count()}}; }

Tensor Gradients(const Blob& blob) { return {blob.shape(), {blob.cpu_diff(), blob.cpu_diff() + blob.count()}}; }

void SetValues(Blob& blob, const Tensor& tensor) {
  if (Count(tensor.shape) != std::ssize(tensor.values)) throw std::invalid_argument(Text("malformed tensor ", tensor));
  if (blob.shape() != tensor.shape || blob.count() == 0) blob.Reshape(tensor.shape);
  std::ranges::copy(tensor.values, blob.mutable_cpu_data());
}

void SetGradients(Blob& blob, const Tensor& tensor) {
  if (blob.count() != std::ssize(tensor.values)) {
    throw std::invalid_argument(Text("a blob of ", ToString(blob.shape()), " cannot take the gradients ", tensor));
  }
  std::ranges::copy(tensor.values, blob.mutable_cpu_diff());
}

Tensor Filled(const Shape& shape, float value) { return {shape, std::vector<float>(Count(shape), value)}; }

Tensor Counting(const Shape& shape, float first) {
  Tensor tensor = Filled(shape, 0);
  std::iota(tensor.values.begin(), tensor.values.end(), first);
  return tensor;
}

Tensor Uniform(const Shape& shape, std::uint64_t seed, float low, float high) {
  Tensor tensor = Filled(shape, 0);
  RandomStream random(seed, 0);
  for (float& value : tensor.values) value = low + (high - low) * random.Uniform();
  return tensor;
}

Tensor ExactIn(Precision precision, Tensor tensor) {
  if (precision == Precision::kFp32) return tensor;
  constexpr std::uint32_t kBf16Bits =
      0xFFFF0000;  // What bf16 holds, tf32 holds too, and so does fp16 but for tiny values.
  for (float& value : tensor.values) value = std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & kBf16Bits);
  return tensor;
}

double LargestMagnitude(const Tensor& tensor) {
  double largest = 0;
  for (const float value : tensor.values) largest = std::max<double>(largest, std::abs(value));
  return largest;
}

std::string Difference(const Tensor& actual, const Tensor& expected, double tolerance, double floor) {
  if (actual.shape != expected.shape || actual.values.size() != expected.values.size()) {
    return Text("the shape is ", ToString(actual.shape), ", not ", ToString(expected.shape));
  }
  const double allowed = tolerance * std::max(LargestMagnitude(expected), floor);
  std::size_t wrong = 0;
  std::size_t worst = 0;
  double worst_error = 0;
  for (std::size_t i = 0; i < actual.values.size(); ++i) {
    const double error = std::abs(static_cast<double>(actual.values[i]) - expected.values[i]);
    if (error <= allowed) continue;
    if (wrong++ == 0 || error > worst_error) {
      worst = i;
      worst_error = error;
    }
  }
  if (wrong == 0) return "";
  return Text(wrong, " values of ", ToString(actual.shape), " are off by more than ", allowed, "; number ", worst,
              " is ", actual.values[worst], ", not ", expected.values[worst]);
}

std::string Difference(const Tensors& actual, const Tensors& expected, double tolerance, double floor_share,
                       const std::map<std::string, double>& slack) {
  std::map<std::string, double> largest;
  for (const auto& [name, tensor] : expected) {
    largest[Kind(name)] = std::max(largest[Kind(name)], LargestMagnitude(tensor));
  }
  std::string faults = actual.size() == expected.size() ? "" : "\nthe numbers of arrays differ";
  for (const auto& [name, tensor] : expected) {
    double floor = std::max(1e-3, floor_share * largest[Kind(name)]);
    if (slack.contains(name)) floor = std::max(floor, LargestMagnitude(tensor)) + slack.at(name) / tolerance;
    const std::string fault = actual.contains(name) ? Difference(actual.at(name), tensor, tolerance, floor) : "missing";
    if (!fault.empty()) faults += Text('\n', name, ": ", fault);
  }
  return faults;
}

}  // namespace framework::test

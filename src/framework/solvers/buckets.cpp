#include "framework/solvers/buckets.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "framework/core/buffer.hpp"

namespace framework {
namespace {

// The first layers' all-reduce has no backward work left to overlap with, so their bucket is small. Later buckets grow
// until latency no longer matters.
constexpr std::size_t kSmallestLimit = (std::size_t{1} << 20) / sizeof(float);
constexpr std::size_t kLargestLimit = 32 * kSmallestLimit;
constexpr std::size_t kGrowth = 4;

void NoteWriter(const Step& step, std::size_t index, std::unordered_map<const Buffer*, std::size_t>& last_writers) {
  for (const Step& part : step.declared_steps()) {
    for (const auto& blob : part.layer->blobs()) last_writers.try_emplace(blob->diff_buffer().get(), index);
  }
}

}  // namespace

std::size_t Bucket::size() const {
  return parameters.back().start + Count(parameters.back().shape) - parameters.front().start;
}

std::span<float> Bucket::MutableGradients(Device device) const {
  for (const ParameterStore::Parameter& parameter : parameters.subspan(1)) parameter.blob->mutable_diff(device);
  return {parameters.front().blob->mutable_diff(device), size()};
}

std::vector<Bucket> CutIntoBuckets(const ParameterStore& store, const caffe::SolverParameter& solver) {
  const std::span<const ParameterStore::Parameter> parameters = store.list();
  std::vector<Bucket> buckets;
  std::size_t limit = solver.layer_wise_reduce() ? kSmallestLimit : std::numeric_limits<std::size_t>::max();
  std::size_t first = 0;  // The first parameter of the last bucket.
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    // A frozen parameter's gradient matters only to the norm that is clipped.
    if (parameters[i].lr_mult == 0 && solver.clip_gradients() < 0) continue;
    const Bucket grown{parameters.subspan(first, i + 1 - first)};
    // A gradient that a Python layer has a view of is in an allocation of its own.
    const auto lies_with_first = [&](const ParameterStore::Parameter& parameter) {
      return parameter.blob->diff_buffer()->memory() == parameters[first].blob->diff_buffer()->memory();
    };
    if (!buckets.empty() && grown.size() <= limit && std::ranges::all_of(grown.parameters, lies_with_first)) {
      buckets.back() = grown;
      continue;
    }
    if (!buckets.empty() && limit < kLargestLimit) limit = std::min(limit * kGrowth, kLargestLimit);
    buckets.push_back({parameters.subspan(i, 1)});
    first = i;
  }
  std::ranges::reverse(buckets);
  return buckets;
}

std::vector<std::size_t> CompletingSteps(const std::vector<Bucket>& buckets, const Plan& plan) {
  std::unordered_map<const Buffer*, std::size_t> last_writers;
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    if (plan.steps[i].needs_backward) NoteWriter(plan.steps[i], i, last_writers);
  }
  std::vector<std::size_t> steps;
  steps.reserve(buckets.size());
  std::size_t step = plan.steps.size();
  for (const Bucket& bucket : buckets) {
    for (const ParameterStore::Parameter& parameter : bucket.parameters) {
      const auto writer = last_writers.find(parameter.blob->diff_buffer().get());
      if (writer != last_writers.end()) step = std::min(step, writer->second);
    }
    steps.push_back(step);
  }
  return steps;
}

}  // namespace framework

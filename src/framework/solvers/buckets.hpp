// The flat gradient in the pieces that ranks average, each as soon as the backward pass is done with it.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "framework/net/graph/parameter_store.hpp"
#include "framework/net/plan/plan.hpp"

namespace framework {

// Parameters whose gradients lie side by side.
struct Bucket {
  std::span<const ParameterStore::Parameter> parameters;

  std::size_t size() const;  // Returns the number of floats, including the padding between parameters.
  std::span<float> MutableGradients(Device device) const;
};

// Returns the buckets in the order of the backward pass. They follow from the parameters alone, so ranks agree whatever
// their plans are.
std::vector<Bucket> CutIntoBuckets(const ParameterStore& store, const caffe::SolverParameter& solver);

// Returns, for each bucket, the step after whose backward pass that bucket and those before it are complete.
std::vector<std::size_t> CompletingSteps(const std::vector<Bucket>& buckets, const Plan& plan);

}  // namespace framework

// Makes the nets that detect, score and train from an SSD's symbol, with mxnet-ssd's preprocessing.
#pragma once

#include "framework/definition.hpp"
#include "framework/families/detection/adapters.hpp"

namespace framework::mxnet {

// This is an Adapter for nets that have a MultiBoxDetection.
detection::ImageFeeder AdaptSsd(NetDefinition& net, const detection::DetectorOptions& options);

// Returns a TEST net whose output is that of a DetectionEvaluate on `data.test()`. Errors about `data` name `origin`.
NetDefinition ScoringNet(const NetDefinition& net, const caffe::MXNetData& data, const Origin& origin);

// If the solver has mxnet_data, this replaces its `net` by nets that read that data.
void CompleteSolver(SolverDefinition& solver);

}  // namespace framework::mxnet

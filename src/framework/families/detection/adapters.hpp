// What each family of detectors needs before a Detector can run it.
#pragma once

#include <functional>
#include <span>

#include "framework/detector.hpp"

namespace framework::detection {

// Writes a BGR image into a net's input of one item, which it may reshape. Returns where the image lies in the input:
// all of it, unless it was padded.
using ImageFeeder = std::function<Box(const Image& image, Blob& input)>;

// If the net is of the adapter's family, this gives it an output of detections and returns its feeder. Otherwise it
// returns an empty one.
using Adapter = ImageFeeder (*)(NetDefinition& net, const DetectorOptions& options);

// The first adapter that takes a net serves it. The list is defined in catalog/.
std::span<const Adapter> Adapters();

// The last adapter, for Caffe's detectors. It takes any net as it is.
ImageFeeder AdaptAsItIs(NetDefinition& net, const DetectorOptions& options);

}  // namespace framework::detection

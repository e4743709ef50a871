// An adapter prepares the nets of one family of models so that a Detector can run them.
#pragma once

#include <functional>
#include <span>

#include "framework/detector.hpp"

namespace framework::detection {

// Writes a BGR image into a net's input of one item, which it may reshape. Returns where the image lies in the input:
// all of it, unless it was padded.
using ImageFeeder = std::function<Box(const Image& image, const Preprocessing& preprocessing, Blob& input)>;

// If the net is of the adapter's family, the adapter gives it an output of detections and returns its feeder. Otherwise
// it returns an empty feeder.
using Adapter = ImageFeeder (*)(NetDefinition& net, const DetectorOptions& options);

// A Detector uses the first adapter that accepts its net. The list is defined in catalog/.
std::span<const Adapter> Adapters();

// This is the last adapter, for Caffe's detectors. It accepts any net, and leaves it unchanged.
ImageFeeder AdaptAsItIs(NetDefinition& net, const DetectorOptions& options);

}  // namespace framework::detection

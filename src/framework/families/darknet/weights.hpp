// Loads and saves a net's parameters in the order of Darknet's weights files. The net may have only those layers with
// parameters that a cfg translates to.
#pragma once

#include <cstdint>
#include <filesystem>

#include "framework/net.hpp"

namespace framework::darknet {

// The file may end between two sections. Throws, and changes nothing, if it ends inside one.
WeightsReport LoadWeights(const Net& net, const std::filesystem::path& file);
// Weights for more classes than the net has would be misread from the first head on. Of such a file, this loads the
// sections before that head and returns true. It leaves any other file alone.
bool LoadBackboneOfLargerNet(const Net& net, const std::filesystem::path& file);
// Loads the net from the start of a file that may go on beyond it.
WeightsReport LoadFirstSections(const Net& net, const std::filesystem::path& file);
void SaveWeights(const Net& net, const std::filesystem::path& file);

// Returns the count of the net's ImageCounter, or 0 if the net has none.
std::uint64_t ImagesSeen(const Net& net);
void SetImagesSeen(const Net& net, std::uint64_t count);

}  // namespace framework::darknet

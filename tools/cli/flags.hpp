// The flags that several commands share, and their meaning.
#pragma once

#include <gflags/gflags.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "framework/net.hpp"

DECLARE_string(model);
DECLARE_string(weights);
DECLARE_int32(level);
DECLARE_string(stage);
DECLARE_bool(unplanned);
DECLARE_bool(overwrite);

namespace framework::tools {

// Appends the flags of every command that runs a net to a command's own.
std::vector<std::string> WithNetFlags(std::vector<std::string> flags);

bool IsGiven(const char* flag);
std::vector<std::string> SplitAtCommas(const std::string& list);  // Drops empty items.

std::optional<std::int64_t> IterationsFlag();
std::optional<Precision> PrecisionFlag();
caffe::Phase PhaseFlag();
std::map<std::string, Shape> ShapesFlag();
NetOptions NetOptionsFromFlags(caffe::Phase phase);

void LoadPluginsFromFlag();
// Loads the files of --weights, in order.
void LoadWeightsFromFlag(Net& net);

// Says so if the size of an image comes neither from the file nor from --shape.
void WarnOfAssumedShape(const Net& net);
// Throws if the net has inputs, since no flag gives values to an Input layer.
void RequireFilledInputs(const Net& net);

}  // namespace framework::tools

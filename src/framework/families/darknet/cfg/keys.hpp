// Decides which of the keys that the translation does not read may be ignored, and which are errors.
#pragma once

#include <string>
#include <vector>

#include "framework/core/problems.hpp"
#include "framework/families/darknet/cfg/cfg.hpp"

namespace framework::darknet {

// Throws if the section switches on a feature of Darknet's that changes the result, and that we lack.
void RefuseUnsupportedKeys(const Section& section);
// Returns the keys that switch on such a feature in training alone.
std::vector<std::string> UntrainableKeys(const Section& section);

// Call this after translating the section. It warns of the lines that have no effect, or not the one that they seem to
// have. Darknet reads them likewise, so weights that it has trained run correctly all the same.
void WarnOfIneffectiveLines(const Section& section);

// Adds all such lines to `problems`. Call this after translating the net, its images and its solver.
void FindIneffectiveLines(const Cfg& cfg, Problems& problems);

}  // namespace framework::darknet

// Decides which of the keys that the translation does not read may be ignored, and which are errors.
#pragma once

#include "framework/families/darknet/cfg/cfg.hpp"

namespace framework::darknet {

// Throws if the section switches on a feature of Darknet's that changes the result, and that we lack.
void RefuseUnsupportedKeys(const Section& section);
// Call this after translating the section. It warns of the keys that were not read, and that training will not read.
void WarnOfUnknownKeys(const Section& section);

}  // namespace framework::darknet

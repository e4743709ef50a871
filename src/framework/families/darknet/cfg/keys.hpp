// The keys of a cfg that no translation reads: which of them may be ignored, and which must not be.
#pragma once

#include "framework/families/darknet/cfg/cfg.hpp"

namespace framework::darknet {

// Throws if the section switches on a feature of Darknet's that changes the result, and that we lack.
void RefuseUnsupportedKeys(const Section& section);
// After the section's translation: warns of the keys that nothing has asked for, or will in training.
void WarnOfUnknownKeys(const Section& section);

}  // namespace framework::darknet

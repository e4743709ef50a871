// Decides which of the keys that the translation does not read may be ignored, and which are errors.
#pragma once

#include "framework/families/darknet/cfg/cfg.hpp"

namespace framework::darknet {

// Throws if the section switches on a feature of Darknet's that changes the result, and that we lack.
void RefuseUnsupportedKeys(const Section& section);
// Call this after translating the section. It warns of the lines that have no effect, or not the one that they seem to
// have. Darknet reads them likewise, so weights that it has trained run correctly all the same.
void WarnOfIneffectiveLines(const Section& section);

// Call this after translating the net, its images and its solver. It throws an error that lists all such lines, and the
// keys that training does not honour.
void RequireEffectiveLines(const Cfg& cfg);

}  // namespace framework::darknet

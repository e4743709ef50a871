// Translates a Darknet cfg into a net of ordinary layers, and into the solver that trains it.
#pragma once

#include <filesystem>

#include "framework/definition.hpp"
#include "framework/families/darknet/cfg/cfg.hpp"

namespace framework::darknet {

// Section i becomes the layer "layer_i", with the blob of that name as its final top, and helpers named "layer_i/...".
// The inputs are "data", and in TRAIN "label" if there is a head.
NetDefinition TranslateNet(const Cfg& cfg);

// Makes the TRAIN phase of that net draw its inputs from a list of images, augmented as the cfg says.
void AttachImages(const Cfg& cfg, const std::filesystem::path& list, NetDefinition& net);

// Returns a solver with the update rule and the learning rate schedule of [net]. The solver does not name a net.
SolverDefinition TranslateSolver(const Cfg& cfg);

}  // namespace framework::darknet

// Translates a Darknet cfg into a net of ordinary layers, and into the solver that trains it.
#pragma once

#include "framework/definition.hpp"
#include "framework/families/darknet/cfg/net_builder.hpp"

namespace framework::darknet {

// Section i becomes the layer "layer_i", with the blob of that name as its final top, and helpers named "layer_i/...".
// The inputs are "data", and in TRAIN "label" if there is a loss.
NetDefinition TranslateNet(const Cfg& cfg, const TranslationOptions& options = {});

// These make the TRAIN phase of that net draw its inputs from images, augmented as the cfg says. Each returns the
// fields of the data layer. The caller has to name the images in them.
caffe::DarknetDataParameter& AttachBoxes(const Cfg& cfg, NetDefinition& net, int ranks = 1);
caffe::DarknetClassifierDataParameter& AttachClasses(const Cfg& cfg, NetDefinition& net);

// Returns a solver with the update rule and the learning rate schedule of [net]. The solver does not name a net.
SolverDefinition TranslateSolver(const Cfg& cfg, const TranslationOptions& options = {});
// Returns what turns that solver's learning rates into the ones that Darknet prints.
double RateFactor(const Cfg& cfg);

// Throws an error that lists all that training would not honour. Call it after the functions above.
void RequireTrainable(const Cfg& cfg, const NetDefinition& net);

}  // namespace framework::darknet

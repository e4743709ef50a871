// Tells a symbol's inputs from its parameters, and finds shapes for them.
#pragma once

#include <map>

#include "framework/families/mxnet/symbol/symbol.hpp"
#include "framework/shape.hpp"

namespace framework::mxnet {

struct InputShape {
  Shape shape;
  bool is_assumed = false;  // The symbol does not state it. It is a usual one for which the net can be built.
};

// Returns the inputs by the index of their variables.
std::map<int, InputShape> FindInputs(const Symbol& symbol);

}  // namespace framework::mxnet

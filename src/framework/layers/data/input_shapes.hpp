// Gives a definition's inputs the shapes that a user has stated.
#pragma once

#include <map>
#include <string>

#include "framework/definition.hpp"
#include "framework/shape.hpp"

namespace framework {

// The other inputs keep their shapes, except that an assumed one takes the stated batch size. Throws if a name is not
// that of an input.
void SetInputShapes(const std::map<std::string, Shape>& shapes, NetDefinition& definition);

}  // namespace framework

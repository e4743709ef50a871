// Names the fork that a layer type or a field comes from, for those that this library lacks.
#pragma once

#include <string>
#include <string_view>

namespace framework {

// Returns the remedy for an unknown type or field, such as "; it comes from ...", or nothing if its fork is not known.
std::string ForkRemedy(std::string_view name);

}  // namespace framework

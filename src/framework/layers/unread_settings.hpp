// Finds the `_param` messages that a layer has, but that its type does not read.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "framework/definition.hpp"

namespace framework {

// Returns the messages that each type reads besides the one named after it, without their suffix. A type that is not
// listed and has no message of its name, as in a plugin, may read any. This is defined in catalog/.
const std::map<std::string, std::vector<std::string>>& SharedSettings();

// Returns an error for each message that says something, and has no effect.
std::vector<Error> FindUnreadSettings(const caffe::LayerParameter& param, const Origin& origin);

}  // namespace framework

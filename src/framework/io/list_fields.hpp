// Some forks made a list of a field that is a single value in Caffe. The schema has to keep the single value for the
// sake of programs that set it, so it has a second field for the list.
#pragma once

#include <optional>
#include <string>

namespace framework {

// Returns the prototxt with each such list under the name of its second field, or nothing if it has none. Every token
// stays on its line.
std::optional<std::string> RenameListFields(const std::string& text);

}  // namespace framework

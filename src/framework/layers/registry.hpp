// What the loader of plugins needs from the registry of layer types.
#pragma once

#include <string>
#include <vector>

namespace framework {

struct RegistrationLog {
  std::vector<std::string> types;
  std::string problem;  // It is empty unless a registration was refused.
};

// Returns what has been registered since the last call.
RegistrationLog TakeRegistrationLog();

}  // namespace framework

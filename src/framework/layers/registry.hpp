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

// Tells the factories that this thread calls which file declares their layers.
class ScopedDefinitionFile {
 public:
  explicit ScopedDefinitionFile(std::string file);
  ScopedDefinitionFile(const ScopedDefinitionFile&) = delete;
  ScopedDefinitionFile& operator=(const ScopedDefinitionFile&) = delete;
  ~ScopedDefinitionFile();

  static const std::string& Current();  // It is empty for a net that was built in memory.

 private:
  std::string outer_;
};

}  // namespace framework

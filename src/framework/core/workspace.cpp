#include "framework/kit/workspace.hpp"

#include "framework/core/memory.hpp"

namespace framework {

Workspace::Workspace() : temporary_(std::make_shared<Memory>()), routine_(std::make_shared<Memory>()) {}

void* Workspace::Get(Memory& memory, Device device, std::size_t bytes) { return memory.Get(device, bytes); }

}  // namespace framework

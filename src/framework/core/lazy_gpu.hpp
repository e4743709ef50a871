// Choosing a GPU that may yet be replaced by another.
#pragma once

namespace framework {

// Works like UseGpu, but leaves the card alone until it is first used. What only starting it would show is thrown then.
void UseGpuLazily(int id);

}  // namespace framework

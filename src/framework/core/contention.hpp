// Stops OpenMP's waiting threads from spinning while other work needs their cores.
#pragma once

namespace framework {

// Call this before each parallel region. It is cheap, and changes no result.
void AdaptToContention();

}  // namespace framework

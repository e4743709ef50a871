// Random nets for property tests. To cover a new layer type, add an entry to the menu in random_net.cpp.
#pragma once

#include <cstdint>
#include <string>

namespace framework::test {

// A prototxt that depends on the arguments alone. Without kinks, every layer is smooth.
std::string RandomNet(std::uint64_t seed, bool with_kinks);

}  // namespace framework::test

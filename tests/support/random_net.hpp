// Random nets for property tests. To cover a new layer type, add an entry to the menu in random_net.cpp.
#pragma once

#include <cstdint>
#include <string>

namespace framework::test {

// Returns a prototxt that depends only on the arguments. Unless `with_kinks` is set, every layer is smooth.
std::string RandomNet(std::uint64_t seed, bool with_kinks);

}  // namespace framework::test

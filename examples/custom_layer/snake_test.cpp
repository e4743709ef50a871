// Puts the plugin's layer through the test that the library's own layers pass, on the CPU and on a GPU if there is one.
//
// usage: snake_test libsnake.so
#include <iostream>

#include "framework/device.hpp"
#include "framework/error.hpp"
#include "framework/kit/layer_test.hpp"
#include "framework/plugin.hpp"

namespace {

void Check(const char* device) {
  framework::test::CheckLayer(R"(type: "Snake" snake_param { frequency: 2 })", {.shape = {2, 8, 3, 5}});
  std::cout << "Snake passes on the " << device << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  framework::LoadPlugin(argc > 1 ? argv[1] : "libsnake.so");
  Check("CPU");
  if (framework::GpuCount() == 0) return 0;
  framework::UseGpu(0);
  Check("GPU");
} catch (const framework::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

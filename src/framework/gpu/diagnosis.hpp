// Whether a GPU can be used, and if not, why.
#pragma once

#include <string>

namespace framework::gpu {

// Versions are CUDA's integers: 13000 for 13.0.
struct Facts {
  int id = 0;
  int runtime_version = 0;
  int driver_version = 0;   // 0 without a driver.
  std::string start_error;  // What CUDA said, if it could not list the GPUs.
  int count = 0;
  std::string name;
  int compute_capability = 0;
  bool has_kernels = false;  // Whether this build's code loads on the card.
  std::string architectures;
  std::string visible_devices;  // CUDA_VISIBLE_DEVICES as NAME=VALUE, if it is set.
};

// The reason and its remedy, or nothing if the GPU is usable.
std::string Verdict(const Facts& facts);

// Whether a kernel of ours loads on the current GPU.
bool HasKernels();

}  // namespace framework::gpu

// Whether a GPU can be used, and if not, why. The diagnosis depends only on facts that gpu/ gathers.
#pragma once

#include <cstddef>
#include <string>

namespace framework::gpu {

// Versions are NVIDIA's integers: 13000 for CUDA 13.0, and 91201 for cuDNN 9.12.1. They are 0 for what is absent.
struct BuildFacts {
  int cuda_version = 0;
  int cudnn_version = 0;
  std::string architectures;
};

struct Facts {
  BuildFacts build;
  int id = 0;
  int driver_version = 0;   // The newest CUDA that it runs.
  std::string start_error;  // What CUDA said, if it could not list the GPUs.
  int count = 0;
  std::string name;
  int compute_capability = 0;
  bool has_kernels = false;     // Whether this build's code loads on the card.
  std::string visible_devices;  // CUDA_VISIBLE_DEVICES as NAME=VALUE, if it is set.
};

// These describe the cuDNN library that loads at run time.
struct CudnnFacts {
  std::string load_error;
  int version = 0;
  int cuda_version = 0;  // The CUDA that it was built for.
};

BuildFacts GatherBuildFacts();
// Starting a card takes a few hundred MiB of its memory. Without that, the build's code is taken to load on it.
Facts GatherFacts(int id, bool starts_card = true);
CudnnFacts GatherCudnnFacts();  // Only a build with cuDNN has this.

// Returns why the GPU is unusable and the remedy, or an empty string if it is usable.
std::string Diagnose(const Facts& facts);
// Returns why cuDNN cannot run on a usable GPU and the remedy, or an empty string if it can.
std::string DiagnoseCudnn(const Facts& facts, const CudnnFacts& cudnn);

std::string CudaVersion(int version);   // Returns a text such as "13.0".
std::string CudnnVersion(int version);  // Returns a text such as "9.12.1".

}  // namespace framework::gpu

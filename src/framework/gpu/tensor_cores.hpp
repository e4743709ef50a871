// What the library's own kernels can get from the current device's tensor cores.
#pragma once

namespace framework::gpu {

struct TensorCores {
  bool in_own_kernels = false;        // The card is Ampere or later, and the kernels were compiled for such a card.
  bool beat_fp32_when_split = false;  // Three products in tf32 are faster than one in fp32.
  int multiprocessors = 0;
};

TensorCores TensorCoresInUse();  // On the CPU there are none.

}  // namespace framework::gpu

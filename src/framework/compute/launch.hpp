// Runs a kernel on either device. See core/domains.hpp for what a kernel is.
#pragma once

#include "framework/core/domains.hpp"
#include "framework/cpu/loops.hpp"
#include "framework/device.hpp"
#include "framework/gpu/launch.hpp"

namespace framework {

template <class Domain, class Kernel>
void Launch(Device device, const Domain& domain, const Kernel& kernel) {
  if (device == Device::kCpu) {
    cpu::Loop(domain, kernel);
  } else if constexpr (kWithCuda) {
    gpu::Launch(domain, kernel);
  }
}

}  // namespace framework

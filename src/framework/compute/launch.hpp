// Runs a kernel on either device. See core/domains.hpp for what a kernel is.
#pragma once

#include <type_traits>

#include "framework/core/domains.hpp"
#include "framework/cpu/loops.hpp"
#include "framework/device.hpp"
#include "framework/gpu/launch.hpp"

namespace framework {

// The CPU never has bf16, so a kernel that is made for it need not be compiled there.
template <class Kernel>
inline constexpr bool kIsForGpuOnly = false;
template <template <class...> class Kernel, class... Types>
inline constexpr bool kIsForGpuOnly<Kernel<Types...>> = (std::is_same_v<Types, BFloat16> || ...);
template <template <class, auto> class Kernel, auto kOption>
inline constexpr bool kIsForGpuOnly<Kernel<BFloat16, kOption>> = true;

template <class Domain, class Kernel>
void Launch(Device device, const Domain& domain, const Kernel& kernel) {
  if (device == Device::kCpu) {
    if constexpr (!kIsForGpuOnly<Kernel>) cpu::Loop(domain, kernel);
  } else if constexpr (kWithCuda) {
    gpu::Launch(domain, kernel);
  }
}

}  // namespace framework

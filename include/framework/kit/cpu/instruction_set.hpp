// Compiles a piece of code for newer processors than the build is for, so that one binary serves them all.
#pragma once

#include <cstdint>

#ifdef __x86_64__
#define COMPILED_FOR(features) __attribute__((target(features), flatten))
#else
#define COMPILED_FOR(features) __attribute__((flatten))
#endif

namespace framework::cpu {

enum class InstructionSet : std::uint8_t { kBaseline, kAvx2, kAvx512 };

inline InstructionSet BestInstructionSet() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return InstructionSet::kAvx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return InstructionSet::kAvx2;
#endif
  return InstructionSet::kBaseline;
}

// Fused multiply-add stays off, because it rounds differently and results should be the same on every processor.
template <class Function>
COMPILED_FOR("avx2")
void CallWithAvx2(const Function& function) {
  function();
}

// Calls the function with all that it calls inlined, and vectorised as the processor allows. These loops wait for
// memory, so AVX-512 would gain them nothing over AVX2.
template <class Function>
void CallVectorised(const Function& function) {
  if (BestInstructionSet() == InstructionSet::kBaseline) {
    function();
  } else {
    CallWithAvx2(function);
  }
}

}  // namespace framework::cpu

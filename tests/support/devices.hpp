// Tests that need a GPU. They have "Gpu" in their names, so that --gtest_filter='*Gpu*' selects them.
#pragma once

#include <gtest/gtest.h>

#include "framework/device.hpp"
#include "layer_test/nets.hpp"

namespace framework::test {

// Switches to GPU 0. If it is unusable this returns false, and marks the test as skipped, or as failed where
// DEMITASSE_REQUIRE_GPU is 1.
bool UseGpuOrSkip();

}  // namespace framework::test

// Works like TEST, but declares NameOnGpu, which starts on the GPU.
#define TEST_ON_GPU(Suite, Name)                                \
  void Suite##Name##Body();                                     \
  TEST(Suite, Name##OnGpu) {                                    \
    if (::framework::test::UseGpuOrSkip()) Suite##Name##Body(); \
  }                                                             \
  void Suite##Name##Body()

// Declares NameOnCpu and NameOnGpu with one body.
#define TEST_ON_DEVICES(Suite, Name)                \
  void Suite##Name##Body();                         \
  TEST(Suite, Name##OnCpu) { Suite##Name##Body(); } \
  TEST_ON_GPU(Suite, Name)

// The parts of the CUDA support that can be tested without a GPU.
#include <gtest/gtest.h>

#include <fstream>
#include <string>

#include "framework/gpu/cudnn_convolution.hpp"
#include "framework/gpu/tuning_cache.hpp"
#include "tests/support/files.hpp"

namespace framework::gpu {
namespace {

#if FRAMEWORK_WITH_CUDA

TEST(TuningCache, RemembersTheLastWinnerAndSkipsDamage) {
  const test::ScratchDir folder;
  const auto file = folder.path() / "new" / "winners";
  TuningCache(file).Store("a b", 1);
  std::ofstream(file, std::ios::app) << "rubbish\n-\n";
  TuningCache(file).Store("a b", 7);
  EXPECT_EQ(TuningCache(file).Find("a b"), 7);
  EXPECT_EQ(TuningCache(file).Find("a"), std::nullopt);
}

#endif
#if FRAMEWORK_WITH_CUDNN

constexpr char kH100[] = R"({"deviceVer":900,"multiProcessorCount":132,"warpSize":32,"maxSharedMemoryPerBlock":49152,
  "maxSharedMemoryPerBlockOptin":232448,"reservedSharedMemoryPerBlock":1024,"maxRegistersPerSM":65536,"maxCtasPerSM":32,
  "maxThreadsPerBlock":1024,"maxThreadsPerSM":2048,"regsPerBlock":65536,"totalGlobalMem":85000000000,
  "smClockRateKHz":1980000,"memClockRateKHz":2619000,"l2CacheSize":52428800,"maxBlockSize":[1024,1024,64],
  "maxGridSize":[2147483647,65535,65535],"supportCoopLaunch":1,"pciDeviceId":0,"isTccDriver":0,"cudaDeviceId":0,
  "driverVer":13000,"deviceName":"H100"})";

ConvolutionJob Job(ConvolutionPass pass, Format format) {
  const ConvolutionGeometry::Axis axis{.in = 14, .out = 14, .kernel = 3, .pad = 1};
  return {pass,
          {.batch = 8, .in_channels = 64, .out_channels = 64, .num_axes = 2, .axis = {axis, axis}},
          format,
          format != Format{}};
}

constexpr Format kNarrow{DataType::kBFloat16, Layout::kChannelsLast};

TEST(Cudnn, HasEnginesForEveryPassOnAnH100) {
  for (const auto pass : {ConvolutionPass::kForward, ConvolutionPass::kData, ConvolutionPass::kFilter}) {
    for (const Format format : {Format{}, Format{.layout = Layout::kChannelsLast}, kNarrow}) {
      EXPECT_TRUE(HasEngine(Job(pass, format), {}, kH100));
    }
  }
}

TEST(Cudnn, HasEnginesForOurFusionsOnAnH100) {
  const int present = 0;
  for (const bool relu : {true, false}) {
    const ConvolutionJob job = Job(ConvolutionPass::kForward, kNarrow);
    EXPECT_TRUE(HasEngine(job, {.bias = &present, .relu = relu}, kH100)) << relu;
    EXPECT_TRUE(HasEngine(job, {.bias = &present, .residual = &present, .relu = relu}, kH100)) << relu;
  }
}

#endif

}  // namespace
}  // namespace framework::gpu

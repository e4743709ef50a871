#include "framework/core/diagnosis.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

namespace framework::gpu {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Facts Healthy() {
  return {.build = {.cuda_version = 13000, .cudnn_version = 91900, .architectures = "90"},
          .driver_version = 13000,
          .count = 1,
          .name = "Card",
          .compute_capability = 90,
          .has_kernels = true};
}

std::string VerdictIf(void (*change)(Facts&)) {
  Facts facts = Healthy();
  change(facts);
  return Diagnose(facts);
}

TEST(Diagnose, AcceptsAnyDriverOfTheSameMajorVersion) {
  EXPECT_EQ(Diagnose(Healthy()), "");
  EXPECT_EQ(VerdictIf([](Facts& f) { f.build.cuda_version = 13020; }), "");
}

TEST(Diagnose, NamesTheCauseAndItsRemedy) {
  EXPECT_THAT(VerdictIf([](Facts& f) { f.build = {}; }), AllOf(HasSubstr("no GPU support"), HasSubstr("CUDA Toolkit")));
  EXPECT_THAT(VerdictIf([](Facts& f) { f.driver_version = 0; }), HasSubstr("no NVIDIA driver"));
  EXPECT_THAT(VerdictIf([](Facts& f) { f.driver_version = 12040; }),
              AllOf(HasSubstr("up to 12.4"), HasSubstr("CUDA 13.0"), HasSubstr("update the driver")));
  EXPECT_THAT(VerdictIf([](Facts& f) { f.id = 1; }), HasSubstr("1 GPU, numbered from 0"));
  EXPECT_THAT(VerdictIf([](Facts& f) { f.compute_capability = 61; }), AllOf(HasSubstr("6.1"), HasSubstr("CUDA 12")));
  EXPECT_THAT(VerdictIf([](Facts& f) {
                f.compute_capability = 86;
                f.has_kernels = false;
              }),
              HasSubstr("-DCMAKE_CUDA_ARCHITECTURES=86"));
}

TEST(Diagnose, JudgesCudnn) {
  EXPECT_EQ(DiagnoseCudnn(Healthy(), {.version = 91400, .cuda_version = 13010}), "");
  EXPECT_EQ(DiagnoseCudnn(Healthy(), {.load_error = "it is missing"}), "it is missing");
  EXPECT_THAT(DiagnoseCudnn(Healthy(), {.version = 91900, .cuda_version = 12080}),
              AllOf(HasSubstr("cuDNN 9.19.0 was built for CUDA 12.8"), HasSubstr("the cuDNN for CUDA 13")));

  Facts old = Healthy();
  old.build.cuda_version = 12090;
  old.name = "GeForce GTX 1050";
  old.compute_capability = 61;
  EXPECT_EQ(Diagnose(old), "");
  EXPECT_EQ(DiagnoseCudnn(old, {.version = 91002, .cuda_version = 12090}), "");
  EXPECT_THAT(DiagnoseCudnn(old, {.version = 91200, .cuda_version = 12090}),
              AllOf(HasSubstr("GTX 1050"), HasSubstr("cuDNN 9.12.0 has dropped"), HasSubstr("9.10 or older")));
}

}  // namespace
}  // namespace framework::gpu

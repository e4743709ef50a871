// Tests CheckLayer itself, which has to catch the mistakes that layers' authors make.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/layers.hpp"

namespace framework::test {
namespace {

using testing::HasSubstr;

// Computes y = a x^2, with a flaw that the layer's name selects.
class TestFlawedLayer final : public Layer {
  Traits traits() const override {
    return {.backward_reads = name() == "hides_a_read" ? Reads::kNothing : Reads::kBottom, .replayable = true};
  }
  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override { AddParameter({1}); }
  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (name() != "keeps_its_shape" || top[0]->count() == 0) top[0]->ReshapeLike(*bottom[0]);
  }

  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    const float* x = bottom[0]->cpu_data();
    for (float& y : top[0]->mutable_values()) {
      y = blobs()[0]->cpu_data()[0] * *x * *x;
      ++x;
    }
  }

  void Backward_cpu(const Blobs& top, const std::vector<bool>& /*propagate_down*/, const Blobs& bottom) override {
    const float slope = (name() == "is_slightly_off" ? 2.02F : 2) * blobs()[0]->cpu_data()[0];
    const float* x = bottom[0]->cpu_data();
    const float* dy = top[0]->cpu_diff();
    float* dx = bottom[0]->mutable_cpu_diff();
    float& da = blobs()[0]->mutable_cpu_diff()[0];
    if (name() == "overwrites_its_parameter_gradient") da = 0;
    for (std::int64_t i = 0; i < top[0]->count(); ++i) {
      dx[i] = slope * x[i] * dy[i] + (name() == "adds_to_its_bottom_gradient" ? dx[i] : 0);
      da += x[i] * x[i] * dy[i];
    }
  }
};
REGISTER_LAYER("TestFlawed", TestFlawedLayer);

std::string Complaints(const char* flaw) {
  try {
    CheckLayer(Text("name: '", flaw, "' type: 'TestFlawed'"), {.shape = {2, 3, 2}});
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(CheckLayer, CatchesEachFlaw) {
  EXPECT_EQ(Complaints("flawless"), "");
  EXPECT_THAT(Complaints("is_slightly_off"), HasSubstr("finite differences"));
  EXPECT_THAT(Complaints("overwrites_its_parameter_gradient"), HasSubstr("Backward has to"));
  EXPECT_THAT(Complaints("adds_to_its_bottom_gradient"), HasSubstr("Backward has to"));
  EXPECT_THAT(Complaints("hides_a_read"), HasSubstr("pass 0"));
  EXPECT_THAT(Complaints("keeps_its_shape"), testing::ContainsRegex("pass [67]"));
}

}  // namespace
}  // namespace framework::test

#include "framework/io/solver_state.hpp"

#include "caffe.pb.h"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/hdf5.hpp"

namespace framework::test {
namespace {

// The state has more than ten blobs, because HDF5 lists "10" before "2".
StoredSolverState State() {
  StoredSolverState state{.iter = 30, .current_step = 2, .learned_net = "r\u00E9sum\u00E9/net_iter_30.caffemodel"};
  for (int i = 0; i < 12; ++i)
    SetValues(*state.history.emplace_back(std::make_shared<Blob>()), Counting({2, i + 1}, i));
  return state;
}

class SolverStateFile : public testing::TestWithParam<const char*> {
  ScratchDir dir_;
};

TEST_P(SolverStateFile, IsReadBackUnderAnyName) {
  WriteSolverState(GetParam(), State());
  std::filesystem::rename(GetParam(), "moved");
  const StoredSolverState state = ReadSolverState("moved");
  EXPECT_EQ(state.iter, 30);
  EXPECT_EQ(state.current_step, 2);
  EXPECT_EQ(state.learned_net, State().learned_net);
  EXPECT_FALSE(state.position.has_value());
  ASSERT_EQ(state.history.size(), 12);
  for (int i = 0; i < 12; ++i) EXPECT_EQ(Values(*state.history[i]), Counting({2, i + 1}, i));
}

TEST_P(SolverStateFile, KeepsThePositionExactly) {
  for (const std::vector<std::int64_t>& tests : {std::vector<std::int64_t>{}, {5, 0}}) {
    WriteSolverState(GetParam(), {.position = {{0xFEDCBA9876543211, (1LL << 40) + 1, tests}}});
    EXPECT_THAT(ReadSolverState(GetParam()).position.value(),
                testing::FieldsAre(0xFEDCBA9876543211, (1LL << 40) + 1, tests));
  }
}

TEST_P(SolverStateFile, RefusesDamage) {
  WriteSolverState(GetParam(), State());
  std::filesystem::resize_file(GetParam(), std::filesystem::file_size(GetParam()) - 3);
  EXPECT_THAT(ErrorOf([] { ReadSolverState(GetParam()); }), Mentions({GetParam(), "truncated"}));
  WriteSolverState(GetParam(), {.iter = -4});
  EXPECT_THAT(ErrorOf([] { ReadSolverState(GetParam()); }), Mentions({GetParam(), "damaged", "-4"}));
  EXPECT_THAT(ErrorOf([] { WriteSolverState(GetParam(), {.iter = 1LL << 31}); }), Mentions({"2147483648"}));
}

INSTANTIATE_TEST_SUITE_P(Formats, SolverStateFile, testing::Values("a.solverstate", "a.solverstate.h5"));

TEST(SolverState, HasCaffesLayout) {
  const ScratchDir dir;
  WriteSolverState("a.solverstate", State());
  caffe::SolverState proto;
  ASSERT_TRUE(proto.ParseFromString(ReadFile("a.solverstate")));
  EXPECT_EQ(proto.iter(), 30);
  EXPECT_THAT(proto.history(1).data(), testing::ElementsAre(1, 2, 3, 4));

  WriteSolverState("a.solverstate.h5", State());
  const Tensors arrays = ReadHdf5("a.solverstate.h5").arrays;
  EXPECT_EQ(arrays.at("iter"), Filled({1}, 30));
  EXPECT_EQ(arrays.at("current_step"), Filled({1}, 2));
  EXPECT_EQ(arrays.at("history/1"), Counting({2, 2}));
}

TEST(SolverState, WeightsAreNotAState) {
  const ScratchDir dir;
  caffe::NetParameter weights;
  weights.add_layer()->set_name("conv");
  WriteFile("a.caffemodel", weights.SerializeAsString());
  WriteHdf5("a.caffemodel.h5", {{"data", Counting({2})}});
  for (const char* file : {"a.caffemodel", "a.caffemodel.h5"}) {
    EXPECT_THAT(ErrorOf([&] { ReadSolverState(file); }), Mentions({file, "is not a solver state"}));
  }
}

}  // namespace
}  // namespace framework::test

// A small problem to train on, for the tests of solvers and tools.
#pragma once

namespace framework::test {

// Writes into the working directory: data.h5, with 50 items of two classes that are easy to tell apart; data.txt, which
// lists it; and net.prototxt, a classifier with shuffling, BatchNorm and dropout whose test net gives "accuracy" and
// "loss" in batches of 8.
void WriteTrainingFiles();

// This is a solver for that net, to which a test adds max_iter and the like. It snapshots to run_iter_N.
inline constexpr char kTrainingSolver[] = R"(net: "net.prototxt" random_seed: 7 snapshot_prefix: "run"
base_lr: 0.1 momentum: 0.9 weight_decay: 0.001 lr_policy: "multistep" gamma: 0.5 stepvalue: 5 stepvalue: 12
)";

}  // namespace framework::test

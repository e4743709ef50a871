// Reads and writes the .solverstate file of a snapshot, as a binary SolverState or as HDF5.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/blob.hpp"

namespace framework {

struct StoredSolverState {
  // A resumed run continues its random numbers and its data from this position. States that Caffe wrote lack it.
  struct Position {
    std::uint64_t seed = 0;
    std::int64_t train_passes = 0;
    std::vector<std::int64_t> test_passes;
  };

  struct Checksums {
    std::uint32_t weights = 0;  // The checksum of the weights file.
    std::uint32_t values = 0;   // The checksum of `history` and `carried`.

    bool operator==(const Checksums&) const = default;
  };

  // The state of the learning rate policy "plateau".
  struct Plateau {
    float minimum_loss = 1e38F;
    std::int64_t last_event = 0;  // The iteration of the last new minimum, or of the last step.
  };

  // The state of fp16's loss scaling.
  struct LossScale {
    float factor = 1;
    std::int32_t good_steps = 0;
  };

  std::int64_t iter = 0;
  int current_step = 0;
  std::string learned_net;
  std::vector<std::shared_ptr<Blob>> history;
  std::optional<Position> position;
  std::vector<std::shared_ptr<Blob>> carried;  // The recurrent state of the training net's layers.
  std::optional<Checksums> checksums;
  std::optional<Plateau> plateau;
  std::vector<float> losses;  // The latest iterations' losses, if the learning rate follows their mean.
  std::string type;           // The update rule that wrote the history. Not every state has it.
  std::optional<LossScale> loss_scale;
};

// Detects the file's format from its content.
StoredSolverState ReadSolverState(const std::filesystem::path& file);
// Writes the file atomically, as HDF5 if its name ends in .h5.
void WriteSolverState(const std::filesystem::path& file, const StoredSolverState& state);

}  // namespace framework

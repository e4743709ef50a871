// Serves the rows of a list of HDF5 files, streamed through a bounded amount of memory.
#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "framework/data/hdf5_table.hpp"
#include "framework/data/item_source.hpp"

namespace framework {

// An epoch is a series of windows, each made of several slabs. One window is served while the next is read. Shuffling
// deals the slabs of all files to the windows at random, and permutes the rows of each window. A table that fits in one
// window is read only once.
class Hdf5Source final : public ItemSource {
 public:
  static constexpr std::int64_t kMiB = std::int64_t{1} << 20;

  struct Options {
    std::optional<std::uint64_t> shuffle_seed;  // Without a seed, rows come in file order.
    // The shuffled order also depends on the sizes below.
    std::int64_t slab_bytes = kMiB / 2;
    std::int64_t max_slab_bytes = 16 * kMiB;  // Unless the mixing would suffer, large chunks make larger slabs.
    std::int64_t window_bytes = (shuffle_seed ? 32 : 8) * kMiB;
    std::int64_t resident_bytes = (shuffle_seed ? 192 : 32) * kMiB;  // A table of up to this size is one window.
  };

  Hdf5Source(Hdf5Table table, const Options& options);

  std::int64_t num_items() const override { return table_.rows(); }
  std::vector<Shape> item_shapes() const override;
  int useful_threads(std::int64_t batch_size) const override;
  RawBatch Read(std::int64_t first, std::int64_t count) override;

 private:
  class Rows;
  class RowPool;

  struct Window {
    std::int64_t first = 0;  // The position of the window's first row in the endless sequence.
    std::int64_t size = 0;
    std::shared_ptr<const Rows> rows;
    std::vector<std::uint32_t> order;  // The permutation of the rows, or empty without shuffling.
  };

  // The order of one epoch's slabs, and the slab and row at which each window starts. A last entry marks the end.
  struct Epoch {
    std::int64_t number = -1;
    std::vector<std::uint32_t> slabs;
    std::vector<std::int64_t> first_slab;
    std::vector<std::int64_t> first_row;
  };

  void MoveTo(std::int64_t position);
  void PlanEpoch(std::int64_t number);
  std::shared_ptr<const Window> Load(std::int64_t position);

  Hdf5Table table_;
  std::optional<std::uint64_t> shuffle_seed_;
  std::vector<Hdf5Table::Slab> slabs_;
  std::int64_t window_rows_ = 0;
  std::shared_ptr<RowPool> pool_;

  // Only Load uses these two members, and its calls never overlap.
  Epoch epoch_;
  std::shared_ptr<const Rows> whole_table_;

  std::shared_ptr<const Window> current_;
  // This member comes last, because its destructor waits for a Load that uses the others.
  std::future<std::shared_ptr<const Window>> next_;
};

}  // namespace framework

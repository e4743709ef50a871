#include "framework/data/hdf5_source.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <numeric>
#include <utility>

#include "framework/data/permutation.hpp"
#include "framework/kit/portable.hpp"

namespace framework {

// The values of some slabs, one array for each column.
class Hdf5Source::Rows {
 public:
  void Read(const Hdf5Table& table, const std::vector<Hdf5Table::Slab>& slabs, std::int64_t rows) {
    columns_ = table.columns();
    arrays_.resize(columns_.size());
    failures_.clear();
    std::vector<std::byte*> out;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const auto bytes = static_cast<std::size_t>(rows * columns_[i].row_bytes());
      if (bytes > arrays_[i].capacity()) arrays_[i] = std::vector<std::byte>();  // Free it, or it would double.
      arrays_[i].resize(bytes);
      out.push_back(arrays_[i].data());
    }
    std::int64_t row = 0;
    for (const Hdf5Table::Slab& slab : slabs) {
      try {
        table.Read(slab, out);
      } catch (const Error& error) {
        failures_.push_back({row, row + slab.rows, error});
      }
      for (std::size_t i = 0; i < columns_.size(); ++i) out[i] += slab.rows * columns_[i].row_bytes();
      row += slab.rows;
    }
  }

  bool intact() const { return failures_.empty(); }

  void Copy(std::int64_t row, std::span<float* const> tops) const {
    for (const Failure& failure : failures_) {
      if (row >= failure.first_row && row < failure.end_row) throw Error(failure.error);
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const std::byte* values = &arrays_[i][row * columns_[i].row_bytes()];
      if (columns_[i].bytes) {
        std::transform(values, values + columns_[i].row_size, tops[i],
                       [](std::byte value) { return static_cast<float>(std::to_integer<int>(value)); });
      } else {
        std::memcpy(tops[i], values, columns_[i].row_bytes());
      }
    }
  }

 private:
  // A slab that could not be read. Only the batches that need it fail.
  struct Failure {
    std::int64_t first_row;
    std::int64_t end_row;
    Error error;
  };

  std::vector<Hdf5Table::Column> columns_;
  std::vector<std::vector<std::byte>> arrays_;
  std::vector<Failure> failures_;
};

// Reuses the memory of a window that no batch needs any more: touching fresh pages costs more than reading the file.
class Hdf5Source::RowPool : public std::enable_shared_from_this<RowPool> {
 public:
  std::shared_ptr<Rows> Take() {
    std::unique_lock lock(mutex_);
    Rows* rows = spare_ ? spare_.release() : new Rows;
    lock.unlock();
    return {rows, [pool = shared_from_this()](Rows* unused) {
              const std::lock_guard guard(pool->mutex_);
              pool->spare_.reset(unused);
            }};
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<Rows> spare_;
};

Hdf5Source::Hdf5Source(Hdf5Table table, const Options& options)
    : table_(std::move(table)), shuffle_seed_(options.shuffle_seed), pool_(std::make_shared<RowPool>()) {
  constexpr std::int64_t kMinSlabsToShuffle = 4;
  // In memory, each row also has an entry in its window's `order`.
  const std::int64_t row_bytes = table_.row_bytes() + std::int64_t{sizeof(std::uint32_t)};
  const auto rows_in = [&](std::int64_t bytes) { return std::max<std::int64_t>(1, bytes / row_bytes); };
  // Rows mix only within a window, so a table of several windows is shuffled in small slabs, whatever its chunks.
  const bool is_resident = table_.rows() <= rows_in(options.resident_bytes);
  slabs_ = table_.Cut(rows_in(options.slab_bytes),
                      rows_in(shuffle_seed_ && !is_resident ? options.slab_bytes : options.max_slab_bytes));
  const std::int64_t largest_slab = std::ranges::max(slabs_, {}, &Hdf5Table::Slab::rows).rows;
  const std::int64_t max_rows =
      std::max(rows_in(options.window_bytes), largest_slab * (shuffle_seed_ ? kMinSlabsToShuffle : 1));
  const std::int64_t windows = is_resident ? 1 : CeilDiv(table_.rows(), max_rows);
  // The windows have equal sizes, because a small last one would be poorly shuffled.
  window_rows_ = CeilDiv(table_.rows(), windows);
}

std::vector<Shape> Hdf5Source::item_shapes() const {
  std::vector<Shape> shapes;
  for (const Hdf5Table::Column& column : table_.columns()) shapes.push_back(column.row_shape);
  return shapes;
}

int Hdf5Source::useful_threads(std::int64_t batch_size) const {
  // Decoding is a mere copy, and a few threads use up the memory's bandwidth.
  constexpr std::int64_t kBytesPerThread = 2 * kMiB;
  return static_cast<int>(std::clamp<std::int64_t>(batch_size * table_.row_bytes() / kBytesPerThread, 1, 4));
}

RawBatch Hdf5Source::Read(std::int64_t first, std::int64_t count) {
  std::vector<std::shared_ptr<const Rows>> owners;
  std::vector<std::pair<const Rows*, std::int64_t>> items;
  items.reserve(count);
  for (std::int64_t position = first; position < first + count; ++position) {
    if (!current_ || position < current_->first || position >= current_->first + current_->size) MoveTo(position);
    if (owners.empty() || owners.back() != current_->rows) owners.push_back(current_->rows);
    const std::int64_t offset = position - current_->first;
    items.emplace_back(current_->rows.get(), current_->order.empty() ? offset : current_->order[offset]);
  }
  return {item_shapes(),
          [owners = std::move(owners), items = std::move(items)](std::int64_t index, std::span<float* const> tops) {
            items[index].first->Copy(items[index].second, tops);
          }};
}

void Hdf5Source::MoveTo(std::int64_t position) {
  // If the next window only has to be shuffled, a thread pays off from this many rows on.
  constexpr std::int64_t kRowsWorthAThread = 4096;
  current_ = nullptr;
  if (next_.valid()) current_ = next_.get();
  if (!current_ || position < current_->first || position >= current_->first + current_->size) {
    current_ = nullptr;
    current_ = Load(position);
  }
  if (window_rows_ < table_.rows() || std::ssize(current_->order) >= kRowsWorthAThread) {
    next_ = std::async(std::launch::async, &Hdf5Source::Load, this, current_->first + current_->size);
  }
}

void Hdf5Source::PlanEpoch(std::int64_t number) {
  Epoch epoch{.number = number, .first_slab = {0}, .first_row = {0}};
  if (shuffle_seed_) {
    const RandomStream random(DeriveSeed(*shuffle_seed_, "slabs"), number);
    epoch.slabs = RandomPermutation<std::uint32_t>(std::ssize(slabs_), random);
  } else {
    epoch.slabs.resize(slabs_.size());
    std::iota(epoch.slabs.begin(), epoch.slabs.end(), 0);
  }
  std::int64_t rows = 0;
  for (std::int64_t i = 0; i < std::ssize(slabs_); ++i) {
    rows += slabs_[epoch.slabs[i]].rows;
    if (rows < std::min(window_rows_ * std::ssize(epoch.first_row), table_.rows())) continue;
    // The order of the slabs within a window does not matter, so they are read in file order, which is fastest.
    std::sort(epoch.slabs.begin() + epoch.first_slab.back(), epoch.slabs.begin() + i + 1);
    epoch.first_slab.push_back(i + 1);
    epoch.first_row.push_back(rows);
  }
  epoch_ = std::move(epoch);
}

std::shared_ptr<const Hdf5Source::Window> Hdf5Source::Load(std::int64_t position) {
  const std::int64_t number = position / table_.rows();
  if (epoch_.number != number) PlanEpoch(number);
  const auto index =
      std::ranges::upper_bound(epoch_.first_row, position % table_.rows()) - epoch_.first_row.begin() - 1;
  Window window{.first = number * table_.rows() + epoch_.first_row[index],
                .size = epoch_.first_row[index + 1] - epoch_.first_row[index],
                .rows = whole_table_};
  if (!window.rows) {
    std::vector<Hdf5Table::Slab> slabs;
    for (std::int64_t i = epoch_.first_slab[index]; i < epoch_.first_slab[index + 1]; ++i) {
      slabs.push_back(slabs_[epoch_.slabs[i]]);
    }
    const std::shared_ptr<Rows> rows = pool_->Take();
    rows->Read(table_, slabs, window.size);
    window.rows = rows;
    if (window.size == table_.rows() && rows->intact()) whole_table_ = rows;
  }
  if (shuffle_seed_) {
    const RandomStream random(DeriveSeed(*shuffle_seed_, "rows"), window.first);
    window.order = RandomPermutation<std::uint32_t>(window.size, random);
  }
  return std::make_shared<const Window>(std::move(window));
}

}  // namespace framework

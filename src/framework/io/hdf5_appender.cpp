#include "framework/io/hdf5_appender.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>

#include "framework/io/hdf5_library.hpp"

namespace framework::hdf5 {
namespace {

using Sizes = std::vector<hsize_t>;

constexpr std::int64_t kChunkFloats = 1 << 14;

template <class Result>
Result Checked(Result result) {
  if (result < 0) throw Error("cannot be written: " + LastError());
  return result;
}

void CreateEmpty(hid_t file, const Appender::Rows& rows) {
  const auto axes = static_cast<int>(rows.shape.size());
  Sizes sizes(rows.shape.begin(), rows.shape.end());
  Sizes limits = sizes;
  Sizes chunk = sizes;
  sizes[0] = 0;
  limits[0] = H5S_UNLIMITED;
  chunk[0] = std::max<std::int64_t>(1, kChunkFloats * rows.shape[0] / std::ssize(rows.values));
  const Handle space(Checked(H5Screate_simple(axes, sizes.data(), limits.data())));
  const Handle options(Checked(H5Pcreate(H5P_DATASET_CREATE)));
  Checked(H5Pset_chunk(options.id(), axes, chunk.data()));
  const Handle dataset(Checked(
      H5Dcreate2(file, rows.dataset.c_str(), H5T_NATIVE_FLOAT, space.id(), H5P_DEFAULT, options.id(), H5P_DEFAULT)));
}

void WriteFrom(std::int64_t first_row, hid_t file, const Appender::Rows& rows) {
  const Sizes sizes(rows.shape.begin(), rows.shape.end());
  Sizes start(sizes.size(), 0);
  Sizes grown = sizes;
  start[0] = first_row;
  grown[0] += first_row;
  const Handle dataset(Checked(H5Dopen2(file, rows.dataset.c_str(), H5P_DEFAULT)));
  Checked(H5Dset_extent(dataset.id(), grown.data()));
  const Handle in_file(Checked(H5Dget_space(dataset.id())));
  const Handle in_memory(Checked(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr)));
  Checked(H5Sselect_hyperslab(in_file.id(), H5S_SELECT_SET, start.data(), nullptr, sizes.data(), nullptr));
  Checked(H5Dwrite(dataset.id(), H5T_NATIVE_FLOAT, in_memory.id(), in_file.id(), H5P_DEFAULT, rows.values.data()));
}

}  // namespace

std::shared_ptr<Appender> Appender::For(const std::filesystem::path& path) {
  static std::map<std::filesystem::path, std::weak_ptr<Appender>> in_use;
  const Lock lock;
  std::erase_if(in_use, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Appender>& known = in_use[std::filesystem::weakly_canonical(path)];
  std::shared_ptr<Appender> appender = known.lock();
  if (!appender) known = appender = std::make_shared<Appender>(path);
  return appender;
}

// Gives a program that is reading the file some time to close it, and returns whether the file can be locked. A reader
// that keeps it open must not end the run, so rows are then appended all the same, without further waiting.
bool Appender::AwaitReaders() {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(has_lasting_reader_ ? 0 : 5);
  Locking locking = LockingOf(path_, /*to_write=*/true);
  for (; locking == Locking::kHeld && std::chrono::steady_clock::now() < end; locking = LockingOf(path_, true)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  has_lasting_reader_ = locking == Locking::kHeld;
  return locking == Locking::kFree;
}

void Appender::Append(const std::vector<Rows>& batch) try {
  if (std::ranges::any_of(batch, [](const Rows& rows) { return rows.values.empty(); })) return;
  for (std::size_t i = 0; i < shapes_.size(); ++i) {
    if (std::equal(shapes_[i].begin() + 1, shapes_[i].end(), batch[i].shape.begin() + 1, batch[i].shape.end()))
      continue;
    throw Error(Text("holds \"", batch[i].dataset, "\" as ", ToString(shapes_[i]), ", so it cannot take rows of ",
                     ToString(batch[i].shape), "; keep the items at one size"));
  }
  RequireSpaceFor(batch);

  const bool first = shapes_.empty();
  const bool can_lock = AwaitReaders();
  const Lock lock;
  const auto open = [&](hid_t access) {
    return first ? H5Fcreate(path_.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access)
                 : H5Fopen(path_.c_str(), H5F_ACC_RDWR, access);
  };
  const Handle without_locks = AccessWithoutLocks();
  const hid_t locked = can_lock ? open(H5P_DEFAULT) : H5I_INVALID_HID;  // A reader may still get there first.
  const Handle file(Checked(locked >= 0 ? locked : open(without_locks.id())));
  std::vector<Shape> grown;
  for (const Rows& rows : batch) {
    const std::int64_t first_row = first ? 0 : shapes_[grown.size()][0];
    if (first) CreateEmpty(file.id(), rows);
    WriteFrom(first_row, file.id(), rows);
    grown.push_back(rows.shape);
    grown.back()[0] += first_row;
  }
  Checked(H5Fflush(file.id(), H5F_SCOPE_LOCAL));
  shapes_ = std::move(grown);
} catch (const Error& error) {
  throw Error(Origin(path_.string()), error.message());
}

// HDF5 cannot recover from a full disk, and the rows written so far would be lost. So check for space before writing.
void Appender::RequireSpaceFor(const std::vector<Rows>& batch) const {
  constexpr std::uintmax_t kMargin = 1 << 20;
  std::uintmax_t bytes = kMargin;
  for (const Rows& rows : batch) bytes += rows.values.size_bytes();
  std::error_code unknown;
  const std::filesystem::space_info space =
      std::filesystem::space(std::filesystem::absolute(path_).parent_path(), unknown);
  if (unknown || space.capacity == 0 || space.available >= bytes) return;
  throw Error("cannot grow: the disk is full, but the earlier batches are intact; free some space");
}

}  // namespace framework::hdf5

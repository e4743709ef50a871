// Wraps the part of HDF5 that we use. Any thread may call it. A failure is an Error that names the file and the
// dataset.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "framework/error.hpp"
#include "framework/format.hpp"
#include "framework/io/files.hpp"
#include "framework/shape.hpp"

namespace framework::hdf5 {

class Handle;

// The types that values may have in memory. HDF5 converts to them from the type in the file.
enum class Type : std::uint8_t { kFloat, kUint8, kInt32, kInt64, kUint64 };

template <class T>
constexpr Type TypeOf() {
  if (std::is_same_v<T, float>) return Type::kFloat;
  if (std::is_same_v<T, std::uint8_t>) return Type::kUint8;
  if (std::is_same_v<T, std::int32_t>) return Type::kInt32;
  if (std::is_same_v<T, std::int64_t>) return Type::kInt64;
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, std::uint8_t> || std::is_same_v<T, std::int32_t> ||
                std::is_same_v<T, std::int64_t> || std::is_same_v<T, std::uint64_t>);
  return Type::kUint64;
}

// A dataset keeps its file open.
class Dataset {
 public:
  const Shape& shape() const { return shape_; }
  bool holds_bytes() const;         // Whether its type is an unsigned 8-bit integer.
  std::int64_t chunk_rows() const;  // The rows in a chunk, or 1 if the dataset is not chunked.
  // Throws unless the dataset holds numbers and HDF5 has all of its compression filters. Every read checks this too.
  void CheckReadable() const;

  // Throws if it is a virtual dataset, and one that holds its values is missing.
  void CheckSources() const;

  // Reads `count` entries along the first axis, starting at `first`.
  void ReadRows(std::int64_t first, std::int64_t count, Type type, void* out) const;
  // Reads the whole dataset. Throws if `out` has another size.
  template <class T>
  void Read(std::span<T> out) const {
    ReadWhole(TypeOf<T>(), out.data(), std::ssize(out));
  }
  template <class T>
  std::vector<T> ReadAll() const {
    std::vector<T> values(Count(shape_));
    Read<T>(values);
    return values;
  }
  template <class T>
  T ReadScalar() const {
    T value{};
    Read<T>({&value, 1});
    return value;
  }
  std::string ReadString() const;

  template <class... Parts>
  [[noreturn]] void Fail(const Parts&... parts) const {
    throw Error(origin_, Text("dataset \"", name_, "\" ", parts...));
  }

 private:
  friend class File;
  Dataset(std::shared_ptr<Handle> handle, Origin origin, std::string name);

  void ReadWhole(Type type, void* out, std::int64_t count) const;
  template <class Result>
  Result Checked(Result result) const;

  std::shared_ptr<Handle> handle_;
  Origin origin_;
  std::string name_;
  Shape shape_;
};

struct Entry {
  std::string path;  // Relative to the group that was listed.
  bool is_group = false;
};

// A file that is open for reading. Copies of the object share the open file.
class File {
 public:
  // A relative path starts at `directory`, if one is given, but appears in errors as it is.
  explicit File(const std::filesystem::path& path, const std::filesystem::path& directory = {});

  bool Has(const std::string& path) const;
  bool HasGroup(const std::string& path) const;
  // Lists every group and dataset below `group`. Each group comes before its members.
  std::vector<Entry> List(const std::string& group = "/") const;
  Dataset Open(const std::string& path) const;  // The error for a missing dataset lists the existing ones.

 private:
  Origin origin_;
  std::shared_ptr<Handle> handle_;
};

// Writes a file under a temporary name, which Commit replaces atomically. HDF5 cannot recover from a full disk, so
// space is reserved before each step. The groups along a path are created as needed.
class FileWriter {
 public:
  explicit FileWriter(std::filesystem::path path);

  void AddGroup(const std::string& path);
  template <class T>
  void Add(const std::string& path, const Shape& shape, std::span<const T> values) {
    AddArray(path, shape, TypeOf<T>(), values.data(), std::ssize(values));
  }
  template <class T>
  void AddNumber(const std::string& path, T value) {  // The dataset has the shape (1).
    Add<T>(path, {1}, {&value, 1});
  }
  void AddString(const std::string& path, const std::string& text);  // Writes a fixed-length string.
  void Commit();

 private:
  void AddArray(const std::string& path, const Shape& shape, Type type, const void* values, std::int64_t count);
  void AddDataset(const std::string& path, const Shape& shape, std::int64_t type, const void* values);
  template <class Result>
  Result Checked(Result result) const;

  void Reserve(std::int64_t bytes);

  std::filesystem::path path_;
  AtomicFile out_;
  std::optional<Temporary> folder_;
  std::filesystem::path file_;
  std::int64_t objects_ = 0;
  std::int64_t reserved_ = 0;  // The length of the file on the disk.
  std::shared_ptr<Handle> link_options_;
  std::shared_ptr<Handle> handle_;
};

}  // namespace framework::hdf5

#include "framework/data/hdf5_table.hpp"

#include <algorithm>
#include <utility>

#include "framework/io/content.hpp"
#include "framework/io/files.hpp"
#include "framework/io/hdf5.hpp"
#include "framework/io/image_list.hpp"

namespace framework {
namespace {

constexpr std::int64_t kMaxRows = std::int64_t{1} << 40;
constexpr std::int64_t kMaxSlabs = std::int64_t{1} << 24;

Shape RowShape(const hdf5::Dataset& dataset) {
  if (dataset.shape().empty()) dataset.Fail("is a single value; give it a first axis, with one row for each item");
  return {dataset.shape().begin() + 1, dataset.shape().end()};
}

std::vector<ListLine> ReadFileNames(const std::filesystem::path& list) {
  const Origin origin(list.string());
  if (std::filesystem::is_regular_file(list) && ClassifyFile(list) == Content::kHdf5) {
    throw Error(origin, "is an HDF5 file, not a list of them; give a text file that has this path as its one line");
  }
  std::vector<ListLine> lines = ReadList(list);
  if (lines.empty()) throw Error(origin, "is empty; list the HDF5 files in it, one a line");
  return lines;
}

// A line is taken as one path if that file exists, so that a path may have spaces. Otherwise it is split at white
// space, as Caffe does.
std::vector<std::filesystem::path> PathsOn(const std::string& line, const std::filesystem::path& list) {
  std::error_code ignored;
  const std::filesystem::path whole = FindListedFile("", std::string(Unquote(line)), list);
  if (std::filesystem::exists(whole, ignored)) return {whole};
  std::vector<std::filesystem::path> paths;
  std::istringstream words(line);
  for (std::string word; words >> word;) paths.push_back(ResolvePath(word, list));
  if (paths.empty() || !std::filesystem::is_regular_file(paths.front(), ignored)) return {whole};
  return paths;
}

}  // namespace

Hdf5Table::Hdf5Table(const std::filesystem::path& list, const std::vector<std::string>& datasets)
    : origin_(list.string()) {
  for (const std::string& name : datasets) columns_.push_back({.name = name});
  for (const ListLine& line : ReadFileNames(list)) {
    for (std::filesystem::path& path : PathsOn(line.text, list)) {
      File file{.path = std::move(path), .origin = origin_.AtLine(line.number), .first_row = rows_};
      try {
        Inspect(file);
      } catch (const Error& error) {
        throw Error(file.origin, error.what());
      }
      rows_ += file.rows;
      files_.push_back(std::move(file));
    }
  }
}

void Hdf5Table::Inspect(File& file) {
  const hdf5::File in(file.path);
  std::int64_t widest = -1;
  for (Column& column : columns_) {
    const hdf5::Dataset dataset = in.Open(column.name);
    dataset.CheckReadable();
    dataset.CheckSources();
    const Shape row_shape = RowShape(dataset);
    const std::int64_t rows = dataset.shape()[0];
    if (rows == 0 || Count(row_shape) == 0) {
      dataset.Fail("is empty (", ToString(dataset.shape()), "); fill it, or take the file off the list");
    }
    if (rows > kMaxRows - rows_) dataset.Fail("has ", rows, " rows; the limit for a whole list is ", kMaxRows);
    if (file.rows != 0 && rows != file.rows) {
      dataset.Fail("has ", rows, " rows, but \"", columns_[0].name, "\" has ", file.rows,
                   "; the first axis of each has to count the items");
    }
    if (!files_.empty() && row_shape != column.row_shape) {
      dataset.Fail("has rows of shape ", ToString(row_shape), ", but ", ToString(column.row_shape), " in ",
                   files_[0].path, "; all files of a list need the same");
    }
    file.rows = rows;
    column.row_shape = row_shape;
    column.row_size = Count(row_shape);
    column.bytes = column.bytes && dataset.holds_bytes();
    if (column.row_size > widest) file.chunk_rows = std::max<std::int64_t>(1, dataset.chunk_rows());
    widest = std::max(widest, column.row_size);
  }
}

std::int64_t Hdf5Table::row_bytes() const {
  std::int64_t bytes = 0;
  for (const Column& column : columns_) bytes += column.row_bytes();
  return bytes;
}

std::vector<Hdf5Table::Slab> Hdf5Table::Cut(std::int64_t target_rows, std::int64_t max_rows) const {
  if (rows_ / target_rows > kMaxSlabs) {
    throw Error(origin_, Text("names ", rows_, " rows; the limit for rows of this size is ", kMaxSlabs * target_rows));
  }
  std::vector<Slab> slabs;
  for (std::int64_t i = 0; i < std::ssize(files_); ++i) {
    const File& file = files_[i];
    const std::int64_t whole_chunks = std::max<std::int64_t>(1, target_rows / file.chunk_rows) * file.chunk_rows;
    const std::int64_t step = std::min(whole_chunks, max_rows);
    for (std::int64_t row = 0; row < file.rows; row += step)
      slabs.push_back({i, row, std::min(step, file.rows - row), step});
  }
  return slabs;
}

// A band is the chunks that hold the same rows. The temporary file has room for one whole column after another.
void Hdf5Table::ReadColumn(const hdf5::Dataset& dataset, std::size_t index, const Slab& slab, std::byte* out) const {
  constexpr std::int64_t kCheapBytes = 1 << 16;  // A band of up to this size may be unpacked for every slab.
  const File& file = files_[slab.file];
  const std::int64_t row_bytes = columns_[index].row_bytes();
  const hdf5::Type type = columns_[index].bytes ? hdf5::Type::kUint8 : hdf5::Type::kFloat;
  const std::int64_t band_rows = std::min(dataset.chunk_rows(), file.rows);
  if (band_rows <= slab.step || band_rows * row_bytes <= kCheapBytes) {
    return dataset.ReadRows(slab.first_row, slab.rows, type, out);
  }
  std::int64_t start = file.first_row * row_bytes;
  for (const Column& earlier : std::span(columns_).first(index)) start += rows_ * earlier.row_bytes();
  const auto range = [&](std::int64_t first, std::int64_t end) {
    return UnpackedRows::Range{start + first * row_bytes, (end - first) * row_bytes};
  };
  for (std::int64_t row = slab.first_row; row < slab.first_row + slab.rows;) {
    const std::int64_t band = row - row % band_rows;
    const std::int64_t band_end = std::min(band + band_rows, file.rows);
    const std::int64_t end = std::min(band_end, slab.first_row + slab.rows);
    const auto unpack = [&](std::byte* rows) { dataset.ReadRows(band, band_end - band, type, rows); };
    if (!unpacked_->Copy(range(band, band_end), unpack, range(row, end), out))
      dataset.ReadRows(row, end - row, type, out);
    out += (end - std::exchange(row, end)) * row_bytes;
  }
}

void Hdf5Table::Read(const Slab& slab, std::span<std::byte* const> out) const {
  const File& file = files_[slab.file];
  try {
    // Files stay closed between reads: a list may be longer than the limit on open files.
    const hdf5::File in(file.path, directory_);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const Column& column = columns_[i];
      const hdf5::Dataset dataset = in.Open(column.name);
      if (RowShape(dataset) != column.row_shape || dataset.shape()[0] < file.rows ||
          (column.bytes && !dataset.holds_bytes())) {
        dataset.Fail("has changed its shape or type since the net was built; build the net again");
      }
      ReadColumn(dataset, i, slab, out[i]);
    }
  } catch (const Error& error) {
    throw Error(file.origin, error.what());
  }
}

}  // namespace framework

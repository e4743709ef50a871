#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "framework/io/content.hpp"
#include "framework/io/foreign_formats.hpp"
#include "framework/io/hdf5_library.hpp"

namespace framework::hdf5 {
namespace {

H5I_type_t KindOf(hid_t parent, const std::string& path) {
  const Handle object(H5Oopen(parent, path.c_str(), H5P_DEFAULT));
  return object.id() < 0 ? H5I_BADID : H5Iget_type(object.id());
}

std::string MissingDataset(const std::string& path, const std::vector<Entry>& entries) {
  constexpr std::size_t kMaxListed = 12;
  std::vector<std::string> names;
  std::string listed;
  for (const Entry& entry : entries) {
    if (entry.is_group) continue;
    names.push_back(entry.path);
    if (names.size() <= kMaxListed) listed += Text(names.size() == 1 ? "" : ", ", '"', entry.path, '"');
  }
  if (names.size() > kMaxListed) listed += Text(" and ", names.size() - kMaxListed, " more");
  return Text("has no dataset \"", path, '"', names.empty() ? ", nor any other" : ", only " + listed,
              DidYouMean(path, names));
}

}  // namespace

template <class Result>
Result Dataset::Checked(Result result) const {
  if (result < 0) Fail("cannot be read (", LastError(), "); the file may be damaged");
  return result;
}

Dataset::Dataset(std::shared_ptr<Handle> handle, Origin origin, std::string name)
    : handle_(std::move(handle)), origin_(std::move(origin)), name_(std::move(name)) {
  const Handle space(Checked(H5Dget_space(handle_->id())));
  std::array<hsize_t, H5S_MAX_RANK> dims{};
  const int rank = Checked(H5Sget_simple_extent_dims(space.id(), dims.data(), nullptr));
  for (int axis = 0; axis < rank; ++axis) {
    if (!std::in_range<std::int64_t>(dims.at(axis))) Fail("has an axis of ", dims.at(axis), "; the file is damaged");
    shape_.push_back(static_cast<std::int64_t>(dims.at(axis)));
  }
  if (H5Sget_simple_extent_type(space.id()) == H5S_NULL) shape_ = {0};
}

bool Dataset::holds_bytes() const {
  const Lock lock;
  const Handle type(Checked(H5Dget_type(handle_->id())));
  return H5Tget_class(type.id()) == H5T_INTEGER && H5Tget_size(type.id()) == 1 &&
         H5Tget_sign(type.id()) == H5T_SGN_NONE;
}

std::int64_t Dataset::chunk_rows() const {
  const Lock lock;
  const Handle options(Checked(H5Dget_create_plist(handle_->id())));
  hsize_t rows = 1;
  if (H5Pget_layout(options.id()) == H5D_CHUNKED) Checked(H5Pget_chunk(options.id(), 1, &rows));
  return static_cast<std::int64_t>(rows);
}

void Dataset::CheckReadable() const {
  const Lock lock;
  const Handle type(Checked(H5Dget_type(handle_->id())));
  const H5T_class_t kind = H5Tget_class(type.id());
  if (kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM) {  // NumPy's booleans are an enum.
    Fail("holds ", kind == H5T_STRING ? "strings" : "records or other objects", "; store it as integers or floats");
  }
  const Handle options(Checked(H5Dget_create_plist(handle_->id())));
  for (int i = 0; i < H5Pget_nfilters(options.id()); ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        Checked(H5Pget_filter2(options.id(), i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr));
    if (H5Zfilter_avail(filter) > 0) continue;
    Fail("is compressed with filter ", filter, " \"", name.data(),
         "\", which this HDF5 library lacks; save it with gzip, or set HDF5_PLUGIN_PATH to the filter's folder");
  }
}

// HDF5 reads the part of a virtual dataset whose source it cannot find as zeros, and reports no error.
void Dataset::CheckSources() const {
  namespace fs = std::filesystem;
  const Lock lock;
  const Handle options(Checked(H5Dget_create_plist(handle_->id())));
  std::size_t count = 0;
  if (H5Pget_layout(options.id()) == H5D_VIRTUAL) Checked(H5Pget_virtual_count(options.id(), &count));
  for (std::size_t i = 0; i < count; ++i) {
    const auto text_from = [&](const auto& get) {
      std::string text(Checked(get(options.id(), i, nullptr, 0)), '\0');
      Checked(get(options.id(), i, text.data(), text.size() + 1));
      return text;
    };
    const fs::path named = text_from(H5Pget_virtual_filename);
    const std::string dataset = text_from(H5Pget_virtual_dsetname);
    // A pattern stands for as many sources as there are, and a prefix in the environment changes the search.
    if (Text(named, dataset).find('%') != std::string::npos || std::getenv("HDF5_VDS_PREFIX") != nullptr) continue;
    const fs::path own = origin_.file();
    const std::array places = {named == "." ? own : named, own.parent_path() / named,
                               own.parent_path() / named.filename(), named.filename()};
    const auto has_source = [&](const fs::path& place) {
      return fs::is_regular_file(place) && File(place).Has(dataset);
    };
    if (std::ranges::any_of(places, has_source)) continue;
    Fail("is virtual, and its source \"", dataset, "\" in ", named, " is missing; put that file beside this one");
  }
}

void Dataset::ReadRows(std::int64_t first, std::int64_t count, Type type, void* out) const {
  const Lock lock;
  CheckReadable();
  if (shape_.empty() || first + count > shape_[0]) Fail("has no row ", first + count - 1);
  std::vector<hsize_t> start(shape_.size());
  std::vector<hsize_t> size(shape_.begin(), shape_.end());
  start[0] = first;
  size[0] = count;
  const Handle in_file(Checked(H5Dget_space(handle_->id())));
  Checked(H5Sselect_hyperslab(in_file.id(), H5S_SELECT_SET, start.data(), nullptr, size.data(), nullptr));
  // With the same rank on both sides, HDF5 copies whole chunks instead of single elements.
  const Handle in_memory(Checked(H5Screate_simple(static_cast<int>(size.size()), size.data(), nullptr)));
  Checked(H5Dread(handle_->id(), NativeType(type), in_memory.id(), in_file.id(), H5P_DEFAULT, out));
}

void Dataset::ReadWhole(Type type, void* out, std::int64_t count) const {
  const Lock lock;
  CheckReadable();
  if (Count(shape_) != count) Fail("has the shape ", ToString(shape_), "; it should hold ", count, " in all");
  if (count > 0) Checked(H5Dread(handle_->id(), NativeType(type), H5S_ALL, H5S_ALL, H5P_DEFAULT, out));
}

std::string Dataset::ReadString() const {
  const Lock lock;
  const Handle type(Checked(H5Dget_type(handle_->id())));
  if (H5Tget_class(type.id()) != H5T_STRING || Count(shape_) != 1) Fail("should hold one string");
  if (H5Tis_variable_str(type.id()) > 0) {
    char* text = nullptr;
    Checked(H5Dread(handle_->id(), type.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<void*>(&text)));
    const std::unique_ptr<char, herr_t (*)(void*)> owner(text, H5free_memory);
    return text == nullptr ? "" : text;
  }
  std::string text(H5Tget_size(type.id()), '\0');
  Checked(H5Dread(handle_->id(), type.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, text.data()));
  return text.substr(0, text.find('\0'));
}

File::File(const std::filesystem::path& path, const std::filesystem::path& directory) : origin_(path.string()) {
  const std::filesystem::path place = directory / path;
  const Lock lock;
  handle_ = std::make_shared<Handle>(H5Fopen(place.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  if (handle_->id() >= 0) return;
  std::string cause = LastError();
  if (LockingOf(place, /*to_write=*/false) == Locking::kUnsupported) {
    const Handle access = AccessWithoutLocks();
    const hid_t id = H5Fopen(place.c_str(), H5F_ACC_RDONLY, access.id());
    if (id < 0) cause = LastError();
    handle_ = std::make_shared<Handle>(id);
    if (id >= 0) return;
  }
  RefuseForeignFormat(place, "an HDF5 file");
  const Content content = ClassifyFile(place);
  if (content == Content::kBinary) throw Error(origin_, "is not an HDF5 file; check the path");
  if (content != Content::kHdf5) throw WrongContent(path, content, "an HDF5 file");
  if (cause.find("to lock") != std::string::npos || cause.find("already open") != std::string::npos) {
    throw Error(origin_, Text("is in use (", cause, "); close it in the program that writes it"));
  }
  throw Error(origin_, Text("is truncated or damaged (", cause, "); copy or write it again"));
}

bool File::Has(const std::string& path) const {
  const Lock lock;
  return KindOf(handle_->id(), path) != H5I_BADID;
}

bool File::HasGroup(const std::string& path) const {
  const Lock lock;
  return KindOf(handle_->id(), path) == H5I_GROUP;
}

std::vector<Entry> File::List(const std::string& group) const {
  const Lock lock;
  if (!HasGroup(group)) throw Error(origin_, Text("has no group \"", group, '"'));
  std::vector<Entry> entries;
  const auto add = [](hid_t parent, const char* path, const H5L_info_t* link, void* out) -> herr_t {
    const H5I_type_t kind = KindOf(parent, path);
    if (kind == H5I_BADID && link->type == H5L_TYPE_HARD) return -1;  // Other kinds of link may dangle.
    if (kind == H5I_GROUP || kind == H5I_DATASET) {
      static_cast<std::vector<Entry>*>(out)->push_back({path, kind == H5I_GROUP});
    }
    return 0;
  };
  if (H5Lvisit_by_name(handle_->id(), group.c_str(), H5_INDEX_NAME, H5_ITER_INC, add, &entries, H5P_DEFAULT) < 0) {
    throw Error(origin_, Text("is damaged (", LastError(), "); copy or write it again"));
  }
  return entries;
}

Dataset File::Open(const std::string& path) const {
  const Lock lock;
  auto dataset = std::make_shared<Handle>(H5Dopen2(handle_->id(), path.c_str(), H5P_DEFAULT));
  if (dataset->id() < 0) throw Error(origin_, MissingDataset(path, List()));
  return {std::move(dataset), origin_, path};
}

}  // namespace framework::hdf5

#include <glog/logging.h>

#include <utility>

#include "framework/io/files.hpp"
#include "framework/io/hdf5_library.hpp"

namespace framework::hdf5 {

template <class Result>
Result FileWriter::Checked(Result result) const {
  if (result < 0) throw Error(Origin(path_.string()), "cannot be written: " + LastError());
  return result;
}

FileWriter::FileWriter(std::filesystem::path path) : path_(std::move(path)) {
  constexpr std::size_t kGrowth = std::size_t{1} << 20;
  const Lock lock;
  link_options_ = std::make_shared<Handle>(Checked(H5Pcreate(H5P_LINK_CREATE)));
  Checked(H5Pset_create_intermediate_group(link_options_->id(), 1));
  const Handle access(Checked(H5Pcreate(H5P_FILE_ACCESS)));
  Checked(H5Pset_fapl_core(access.id(), kGrowth, false));
  // HDF5 2 would choose a later format, in which groups record the time.
  Checked(H5Pset_libver_bounds(access.id(), H5F_LIBVER_EARLIEST, H5F_LIBVER_V18));
  // HDF5 identifies a file in memory by its name, and would first load a file of that name from the disk. So the name
  // is unique, and cannot exist.
  static std::uint64_t counter = 0;
  const std::string name = Text("/dev/null/", counter++);
  handle_ = std::make_shared<Handle>(Checked(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access.id())));
}

void FileWriter::AddGroup(const std::string& path) {
  const Lock lock;
  if (H5Lexists(handle_->id(), path.c_str(), H5P_DEFAULT) > 0) return;
  const Handle group(Checked(H5Gcreate2(handle_->id(), path.c_str(), link_options_->id(), H5P_DEFAULT, H5P_DEFAULT)));
}

void FileWriter::AddArray(const std::string& path, const Shape& shape, Type type, const void* values,
                          std::int64_t count) {
  CHECK_EQ(Count(shape), count) << path;
  const Lock lock;
  AddDataset(path, shape, NativeType(type), values);
}

void FileWriter::AddString(const std::string& path, const std::string& text) {
  const Lock lock;
  const Handle type(Checked(H5Tcopy(H5T_C_S1)));
  Checked(H5Tset_size(type.id(), text.size() + 1));
  AddDataset(path, {}, type.id(), text.c_str());
}

void FileWriter::AddDataset(const std::string& path, const Shape& shape, hid_t type, const void* values) {
  const std::vector<hsize_t> dims(shape.begin(), shape.end());
  const Handle space(Checked(dims.empty() ? H5Screate(H5S_SCALAR)
                                          : H5Screate_simple(static_cast<int>(dims.size()), dims.data(), nullptr)));
  const Handle options(Checked(H5Pcreate(H5P_DATASET_CREATE)));
  Checked(H5Pset_obj_track_times(options.id(), false));  // Equal weights give equal files.
  const Handle dataset(Checked(
      H5Dcreate2(handle_->id(), path.c_str(), type, space.id(), link_options_->id(), options.id(), H5P_DEFAULT)));
  if (Count(shape) > 0) Checked(H5Dwrite(dataset.id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

void FileWriter::Commit() {
  std::string image;
  {
    const Lock lock;
    Checked(H5Fflush(handle_->id(), H5F_SCOPE_GLOBAL));
    image.resize(Checked(H5Fget_file_image(handle_->id(), nullptr, 0)));
    Checked(H5Fget_file_image(handle_->id(), image.data(), image.size()));
  }
  handle_.reset();
  WriteFile(path_, image);
}

}  // namespace framework::hdf5

#include <fcntl.h>
#include <glog/logging.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "framework/io/files.hpp"
#include "framework/io/hdf5_library.hpp"

namespace framework::hdf5 {

template <class Result>
Result FileWriter::Checked(Result result) const {
  if (result < 0) throw Error(Origin(path_.string()), "cannot be written: " + LastError());
  return result;
}

FileWriter::FileWriter(std::filesystem::path path) : path_(std::move(path)), out_(path_) {
  try {
    file_ = folder_.emplace(Temporary::Kind::kFolder, out_.scratch_folder(), kPartialPrefix).path() / "file";
  } catch (const std::system_error& failure) {
    out_.Fail(failure.code().value());
  }
  Reserve(0);  // Creating the file gives this space back, but shows that it is there.
  const Lock lock;
  link_options_ = std::make_shared<Handle>(Checked(H5Pcreate(H5P_LINK_CREATE)));
  Checked(H5Pset_create_intermediate_group(link_options_->id(), 1));
  const Handle access = AccessWithoutLocks();
  // HDF5 2 would choose a later format, in which groups record the time.
  Checked(H5Pset_libver_bounds(access.id(), H5F_LIBVER_EARLIEST, H5F_LIBVER_V18));
  handle_ = std::make_shared<Handle>(Checked(H5Fcreate(file_.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access.id())));
}

// Makes room for one more object of this size, and for the indices that HDF5 keeps of all of them.
void FileWriter::Reserve(std::int64_t bytes) {
  constexpr std::int64_t kMargin = 1 << 16;
  constexpr std::int64_t kIndexBytesPerObject = 256;
  hsize_t used = 0;
  if (handle_) Checked(H5Fget_filesize(handle_->id(), &used));
  const std::int64_t end = static_cast<std::int64_t>(used) + bytes + kMargin + kIndexBytesPerObject * ++objects_;
  if (handle_ && end <= reserved_) return;
  const int descriptor = ::open(file_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  const int error = descriptor < 0 ? errno : ::posix_fallocate(descriptor, reserved_, end - reserved_);
  ::close(descriptor);
  if (error != 0) out_.Fail(error);
  if (handle_) reserved_ = end;
}

void FileWriter::AddGroup(const std::string& path) {
  const Lock lock;
  if (H5Lexists(handle_->id(), path.c_str(), H5P_DEFAULT) > 0) return;
  Reserve(std::ssize(path));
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
  Reserve(std::ssize(path) + Count(shape) * static_cast<std::int64_t>(H5Tget_size(type)));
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
  std::int64_t length = 0;
  {
    const Lock lock;
    Reserve(0);
    Checked(H5Fflush(handle_->id(), H5F_SCOPE_GLOBAL));
    length = Checked(H5Fget_file_image(handle_->id(), nullptr, 0));
  }
  handle_.reset();
  if (::truncate(file_.c_str(), length) != 0) out_.Fail(errno);
  out_.CommitFile(file_);
}

}  // namespace framework::hdf5

#include "framework/data/unpacked_rows.hpp"

#include <fcntl.h>
#include <glog/logging.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <new>
#include <string>

#include "framework/core/units.hpp"

namespace framework {
namespace {

// A range of the file, for as long as it is in use. A lasting mapping would count as the process's memory.
class Mapping {
 public:
  Mapping(int descriptor, UnpackedRows::Range range)
      : lead_(range.offset % ::sysconf(_SC_PAGESIZE)),
        size_(lead_ + range.size),
        start_(::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, range.offset - lead_)) {
    if (start_ == MAP_FAILED) throw std::bad_alloc();
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { ::munmap(start_, size_); }

  std::byte* data() const { return static_cast<std::byte*>(start_) + lead_; }

 private:
  std::int64_t lead_;
  std::size_t size_;
  void* start_;
};

}  // namespace

UnpackedRows::~UnpackedRows() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

bool UnpackedRows::Copy(Range band, const std::function<void(std::byte*)>& unpack, Range part, std::byte* out) {
  const std::scoped_lock lock(mutex_);
  if (!unpacked_.contains(band.offset)) {
    if (is_full_ || !Allocate(band)) return false;
    unpack(Mapping(descriptor_, band).data());
    unpacked_.insert(band.offset);
  }
  std::memcpy(out, Mapping(descriptor_, part).data(), part.size);
  return true;
}

// It leaves a tenth of the disk free, which the run's snapshots may need.
bool UnpackedRows::Allocate(Range band) {
  std::error_code ignored;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(ignored);
  if (std::string name = folder / "demitasse-rows-XXXXXX"; descriptor_ < 0 && !folder.empty()) {
    descriptor_ = ::mkostemp(name.data(), O_CLOEXEC);
    ::unlink(name.c_str());
  }
  struct statvfs disk{};
  is_full_ = ::fstatvfs(descriptor_, &disk) != 0 || disk.f_bavail < disk.f_blocks / 10 + band.size / disk.f_frsize ||
             ::posix_fallocate(descriptor_, band.offset, band.size) != 0;
  LOG_IF(WARNING, is_full_)
      << "The temporary folder has no room for another " << ByteSize(band.size)
      << " of unpacked HDF5 chunks, so they are unpacked many times, which is slow. Set TMPDIR, or "
      << "store each row as a chunk of its own";
  return !is_full_;
}

}  // namespace framework

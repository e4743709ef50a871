#include "framework/io/hdf5_library.hpp"

#include <fcntl.h>
#include <lzf.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "framework/io/content.hpp"

namespace framework::hdf5 {
namespace {

// Decompresses h5py's compression="lzf", which HDF5 does not know. The third option is the size of a chunk. Asked to
// compress, the filter fails, and HDF5 stores the chunk uncompressed.
std::size_t LzfFilter(unsigned flags, std::size_t num_options, const unsigned* options, std::size_t size,
                      std::size_t* buffer_size, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || num_options < 3 || options[2] == 0) return 0;
  // An earlier filter may have shrunk the chunk, or added a little to it.
  constexpr std::size_t kRoomForHeaders = 1024;
  const std::size_t capacity = options[2] + kRoomForHeaders;
  void* chunk = H5allocate_memory(capacity, /*clear=*/true);
  if (chunk == nullptr) return 0;
  const std::size_t length = lzf_decompress(*buffer, size, chunk, capacity);
  if (length == 0) {
    H5free_memory(chunk);
    return 0;
  }
  H5free_memory(*buffer);
  *buffer = chunk;
  *buffer_size = capacity;
  return length;
}

std::recursive_mutex& Mutex();

std::recursive_mutex* StartLibrary() {
  // Skip HDF5's clean-up at exit, when a thread may still be reading. No file is then open for writing, so none is
  // lost.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  constexpr H5Z_filter_t kLzf = 32000;
  static const H5Z_class2_t kLzfClass = {H5Z_CLASS_T_VERS, kLzf, 1, 1, "lzf", nullptr, nullptr, LzfFilter};
  if (H5Zfilter_avail(kLzf) <= 0) H5Zregister(&kLzfClass);
  // A forked child must not inherit the library in the middle of another thread's call. It cannot unlock the mutex,
  // whose owner is a thread of the parent.
  pthread_atfork([] { Mutex().lock(); }, [] { Mutex().unlock(); }, [] { std::construct_at(&Mutex()); });
  return new std::recursive_mutex;  // It is never freed, since a thread may use it during exit.
}

std::recursive_mutex& Mutex() {
  static std::recursive_mutex* const kMutex = StartLibrary();
  return *kMutex;
}

}  // namespace

// In a thread-safe build, the printing of errors has to be switched off in each thread.
Lock::Lock() : guard_(Mutex()) { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

// Clear the error stack, which HDF5 would leak when the thread ends.
Lock::~Lock() { H5Eclear2(H5E_DEFAULT); }

Handle::~Handle() {
  if (id_ < 0) return;
  const Lock lock;
  H5Idec_ref(id_);
}

hid_t NativeType(Type type) {
  switch (type) {
    case Type::kUint8:
      return H5T_NATIVE_UINT8;
    case Type::kInt32:
      return H5T_NATIVE_INT32;
    case Type::kInt64:
      return H5T_NATIVE_INT64;
    case Type::kUint64:
      return H5T_NATIVE_UINT64;
    case Type::kFloat:
      break;
  }
  return H5T_NATIVE_FLOAT;
}

Handle AccessWithoutLocks() {
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_file_locking(access, /*use_file_locking=*/false, /*ignore_when_disabled=*/true);
  return Handle(access);
}

Locking LockingOf(const std::filesystem::path& file, bool to_write) {
  const int descriptor = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return Locking::kFree;
  const int error = ::flock(descriptor, (to_write ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0 ? 0 : errno;
  ::close(descriptor);
  return error == 0 ? Locking::kFree : error == EWOULDBLOCK ? Locking::kHeld : Locking::kUnsupported;
}

std::string LastError() {
  std::string cause = "no reason given";
  const auto keep_first = [](unsigned position, const H5E_error2_t* error, void* out) -> herr_t {
    if (position == 0 && error->desc != nullptr) *static_cast<std::string*>(out) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  return Decapitalize(cause.substr(0, cause.find('\n')));
}

}  // namespace framework::hdf5

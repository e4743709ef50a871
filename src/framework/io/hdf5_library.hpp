// Provides what every direct call of HDF5 needs: a global lock, and owners for its identifiers.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>

#include "framework/io/hdf5.hpp"

namespace framework::hdf5 {

// HDF5 is not thread-safe in every build, so all calls hold this lock. It also keeps HDF5 from printing its errors.
class Lock {
 public:
  Lock();
  ~Lock();

 private:
  std::lock_guard<std::recursive_mutex> guard_;
};

// Owns an identifier of any kind, or the negative result of a call that failed.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  hid_t id() const { return id_; }

 private:
  hid_t id_;
};

// HDF5 locks the files that it opens. This tells what it would meet.
enum class Locking : std::uint8_t { kFree, kHeld, kUnsupported };
Locking LockingOf(const std::filesystem::path& file, bool to_write);

// The caller of these functions must hold a Lock.
Handle AccessWithoutLocks();  // Returns a list of file access properties.
hid_t NativeType(Type type);
std::string LastError();  // Returns the root cause of the failure of the last call.

}  // namespace framework::hdf5

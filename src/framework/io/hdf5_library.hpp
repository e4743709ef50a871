// What every direct call of the HDF5 library needs: the lock, and owners for its identifiers.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>

#include "framework/io/hdf5.hpp"

namespace framework::hdf5 {

// The library is not thread-safe in every build. Holding this also keeps it from printing its error stack.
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

// These need the lock.
hid_t NativeType(Type type);
std::string LastError();  // The root cause of the call that has just failed.

}  // namespace framework::hdf5

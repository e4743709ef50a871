// How native code shares nets, and the interpreter, with Python's threads.
//
// A net's buffers are guarded by its NetLock, which a thread holds only while it runs native code. It lets go to call
// back into Python, so a Python layer, or a thread that works for one, can use the blobs. Nobody waits for a NetLock
// while holding the GIL. That whole passes take turns is the business of the Python classes.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <utility>

namespace framework::python {

namespace nb = nanobind;

// First come, first served, so that a solver that lets go between iterations cannot starve a reader.
class NetLock : public std::enable_shared_from_this<NetLock> {
 public:
  void lock();
  bool try_lock();
  void unlock();

  // Makes the two locks one, for nets that are about to share parameters. The caller holds neither, nor the GIL.
  void Join(NetLock& other);

 private:
  NetLock& Root();

  std::shared_ptr<NetLock> joined_;
  std::condition_variable turn_;
  std::uint64_t next_ticket_ = 0;
  std::uint64_t serving_ = 0;
};

// Holds a lock for a short piece of native code, and keeps the GIL unless it has to wait.
class NetLockKeepingGil {
 public:
  explicit NetLockKeepingGil(NetLock& lock);
  NetLockKeepingGil(const NetLockKeepingGil&) = delete;
  NetLockKeepingGil& operator=(const NetLockKeepingGil&) = delete;
  ~NetLockKeepingGil() { lock_.unlock(); }

 private:
  NetLock& lock_;
};

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

// Holds a lock, and not the GIL, for long work.
class NetLockReleasingGil {
 public:
  explicit NetLockReleasingGil(NetLock& lock);
  NetLockReleasingGil(const NetLockReleasingGil&) = delete;
  NetLockReleasingGil& operator=(const NetLockReleasingGil&) = delete;
  ~NetLockReleasingGil();

  // The lock of this thread's work. Null if it was not Python that started the work, but one of the tools.
  static NetLock* Current();

 private:
  WithoutGil released_;
};

// Lets go of the lock of this thread's work, if there is one.
class ScopedNetUnlock {
 public:
  ScopedNetUnlock();
  ScopedNetUnlock(const ScopedNetUnlock&) = delete;
  ScopedNetUnlock& operator=(const ScopedNetUnlock&) = delete;
  ~ScopedNetUnlock();

 private:
  NetLock* lock_;
};

class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

[[noreturn]] void SleepForever();

// An interpreter that exits ends its daemon threads by unwinding them from wherever they ask for the GIL, which through
// C++ frames would abort the process. They sleep instead.
template <class Work>
void UnlessExiting(const Work& work) {
  try {
    work();
  } catch (const abi::__forced_unwind&) {
    SleepForever();
  }
}

// Calls back into Python from native code.
template <class Work>
void InPython(const Work& work) {
  const ScopedNetUnlock intermission;
  const WithGil gil;
  UnlessExiting(work);
}

// A Python object that native code may drop without the GIL.
std::shared_ptr<nb::object> Keep(nb::object object);

// Sees to it that neither exit nor fork pulls the ground from under a computation.
void WatchExitAndFork();

}  // namespace framework::python

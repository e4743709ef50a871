// How native code shares nets, and the interpreter, with Python's threads.
//
// A net's buffers are guarded by its NetLock, which a thread holds only while it runs native code. The thread releases
// the lock to call back into Python, so that a Python layer, or a thread that works for one, can use the blobs. No
// thread waits for a NetLock while it holds the GIL. The Python classes have locks of their own, which keep whole
// passes from interleaving.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <utility>

namespace framework::python {

namespace nb = nanobind;

// A ticket lock. It serves threads in their order of arrival, so a solver that releases it between iterations cannot
// starve a reader.
class NetLock : public std::enable_shared_from_this<NetLock> {
 public:
  void lock();
  bool try_lock();
  void unlock();

  // Merges the two locks, for nets that are about to share parameters. The caller must hold neither lock, nor the GIL.
  void Join(NetLock& other);

 private:
  NetLock& Root();
  void CheckFork();

  std::shared_ptr<NetLock> joined_;
  std::condition_variable served_;
  std::uint64_t next_ticket_ = 0;
  std::uint64_t serving_ = 0;
  int generation_ = 0;  // The number of forks that led to the process that last used the lock.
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

// Holds a lock during a long computation, and releases the GIL meanwhile.
class NetLockReleasingGil {
 public:
  explicit NetLockReleasingGil(NetLock& lock);
  NetLockReleasingGil(const NetLockReleasingGil&) = delete;
  NetLockReleasingGil& operator=(const NetLockReleasingGil&) = delete;
  ~NetLockReleasingGil();

  // Returns the lock that this thread holds. That is null if a command-line tool started the computation, not Python.
  static NetLock* Current();

 private:
  WithoutGil released_;
};

// Temporarily releases the lock that this thread holds for a computation, if there is one.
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

// An exiting interpreter ends each daemon thread by unwinding its stack when it next asks for the GIL. Unwinding
// through C++ frames would abort the process, so such a thread sleeps instead.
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
  const ScopedNetUnlock unlock;
  const WithGil gil;
  UnlessExiting(work);
}

// Returns a reference to a Python object that native code may copy and destroy without holding the GIL.
std::shared_ptr<nb::object> HoldObject(nb::object object);

// Installs handlers that make exit wait for running computations, and that let a forked child run nets.
void InstallExitAndForkHandlers();

}  // namespace framework::python

#include "python/bindings/threads.hpp"

#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "framework/error.hpp"

namespace framework::python {
namespace {

std::mutex state_mutex;  // Guards the members of every NetLock.
int generation = 0;
thread_local NetLock* current = nullptr;
std::atomic<int> computing_threads = 0;
std::atomic<bool> exiting = false;

void BeginComputing(NetLock& lock) {
  lock.lock();
  current = &lock;
  ++computing_threads;
  if (!exiting) return;
  --computing_threads;
  SleepForever();
}

NetLock* EndComputing() {
  NetLock* lock = std::exchange(current, nullptr);
  if (lock == nullptr) return nullptr;
  lock->unlock();
  --computing_threads;
  return lock;
}

// A daemon thread may be in the middle of a pass, with memory that the libraries are about to free.
void AwaitComputations() {
  exiting = true;
  while (computing_threads > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

// A child would wait forever for the threads of OpenMP's pool, which it does not inherit.
void BeforeFork() {
  omp_pause_resource_all(omp_pause_soft);
  state_mutex.lock();
}

void AfterForkInChild() {
  ++generation;
  state_mutex.unlock();
  computing_threads = current == nullptr ? 0 : 1;
}

}  // namespace

NetLock& NetLock::Root() {
  NetLock* root = this;
  while (root->joined_) root = root->joined_.get();
  return *root;
}

// A thread of the parent that held the lock will never release it here, and may have left the net half changed.
void NetLock::CheckFork() {
  if (generation_ != generation && serving_ != next_ticket_) {
    throw Error(
        "this process was forked while another thread was using the net; build a new net here, or fork earlier");
  }
  generation_ = generation;
}

void NetLock::lock() {
  std::unique_lock guard(state_mutex);
  while (true) {
    NetLock& root = Root();
    root.CheckFork();
    const std::uint64_t ticket = root.next_ticket_++;
    root.served_.wait(guard, [&] { return root.joined_ || root.serving_ == ticket; });
    if (!root.joined_) return;
  }
}

bool NetLock::try_lock() {
  const std::scoped_lock guard(state_mutex);
  NetLock& root = Root();
  root.CheckFork();
  if (root.serving_ != root.next_ticket_) return false;
  ++root.next_ticket_;
  return true;
}

void NetLock::unlock() {
  const std::scoped_lock guard(state_mutex);
  NetLock& root = Root();
  ++root.serving_;
  root.served_.notify_all();
}

// The threads that are waiting for this lock wake up, and then queue for the other lock.
void NetLock::Join(NetLock& other) {
  lock();
  const std::scoped_lock guard(state_mutex);
  NetLock& root = Root();
  if (&root != &other.Root()) root.joined_ = other.Root().shared_from_this();
  ++root.serving_;
  root.served_.notify_all();
}

NetLockKeepingGil::NetLockKeepingGil(NetLock& lock) : lock_(lock) {
  if (lock.try_lock()) return;
  const WithoutGil released;
  lock.lock();
}

WithoutGil::~WithoutGil() {
  UnlessExiting([this] { PyEval_RestoreThread(state_); });
}

NetLockReleasingGil::NetLockReleasingGil(NetLock& lock) { BeginComputing(lock); }

NetLockReleasingGil::~NetLockReleasingGil() { EndComputing(); }

NetLock* NetLockReleasingGil::Current() { return current; }

ScopedNetUnlock::ScopedNetUnlock() : lock_(EndComputing()) {}

ScopedNetUnlock::~ScopedNetUnlock() {
  if (lock_ != nullptr) BeginComputing(*lock_);
}

WithGil::WithGil() {
  UnlessExiting([this] { state_ = PyGILState_Ensure(); });
}

void SleepForever() {
  while (true) pause();
}

std::shared_ptr<nb::object> HoldObject(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* kept) { InPython([kept] { delete kept; }); }};
}

void InstallExitAndForkHandlers() {
  Py_AtExit(AwaitComputations);
  pthread_atfork(BeforeFork, [] { state_mutex.unlock(); }, AfterForkInChild);
}

}  // namespace framework::python

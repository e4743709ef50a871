// A net as Python holds it.
#pragma once

#include <memory>

#include "framework/net.hpp"
#include "python/bindings/threads.hpp"

namespace framework::python {

struct NetHandle {
  std::shared_ptr<Net> net;
  std::shared_ptr<NetLock> lock;  // A solver and all its nets share one lock.
};

// Locks a net while it is run or planned. Afterwards, even after an exception, its NumPy views are refreshed, so that
// they show the results and later writes through them take effect.
class ScopedNetRun {
 public:
  explicit ScopedNetRun(const NetHandle& handle, bool refreshes_only_on_error = false);
  ScopedNetRun(const ScopedNetRun&) = delete;
  ScopedNetRun& operator=(const ScopedNetRun&) = delete;
  ~ScopedNetRun();

 private:
  NetLockReleasingGil lock_;
  const Net& net_;
  bool refreshes_only_on_error_;
};

void BindNet(nb::module_& module);
void BindDefinition(nb::module_& module);
void BindSolver(nb::module_& module);
void BindRanks(nb::module_& module);
void BindDetector(nb::module_& module);
void BindImage(nb::module_& module);
void BindModel(nb::module_& module);
void BindOutput(nb::module_& module);

}  // namespace framework::python

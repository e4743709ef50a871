// A net as Python holds it.
#pragma once

#include <memory>

#include "framework/net.hpp"
#include "python/bindings/threads.hpp"

namespace framework::python {

struct NetHandle {
  std::shared_ptr<Net> net;
  std::shared_ptr<NetLock> lock;  // One for a solver and all its nets.
};

// A stretch of work that runs or plans a net. However it ends, writes through views count afterwards.
class Running {
 public:
  explicit Running(const NetHandle& handle);
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running();

 private:
  NetLockReleasingGil lock_;
  const Net& net_;
};

void BindNet(nb::module_& module);
void BindDefinition(nb::module_& module);
void BindSolver(nb::module_& module);
void BindRanks(nb::module_& module);
void BindDetector(nb::module_& module);

}  // namespace framework::python

// What the layers of one net share.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "framework/kit/array.hpp"
#include "framework/kit/status.hpp"
#include "framework/kit/workspace.hpp"

namespace framework {

class Layer;

// What a net does with a top of one of its data layers.
struct TopUse {
  bool is_input = false;    // It reaches a layer that has weights, or the predictions' side of a loss.
  bool is_target = false;   // It reaches the other side of a loss or a score, through no layer that has weights.
  bool is_classes = false;  // There it is taken for class numbers.
  bool is_direct = false;   // Those class numbers arrive unchanged.
};

struct SourceUse {
  std::vector<TopUse> tops;
  const Layer* partner = nullptr;  // If the layer serves only targets, this is the one that serves their inputs.
};

class LayerContext {
 public:
  Workspace& workspace() { return workspace_; }
  Workspace& side_workspace() { return side_workspace_; }  // The second job of SideBySide uses this one.

  // These return the device and the precision that the net is planned for.
  Device device() const { return device_; }
  Precision precision() const { return precision_; }
  void set_plan(Device device, Precision precision) {
    device_ = device;
    precision_ = precision;
  }
  bool tensor_cores() const { return precision_ != Precision::kFp32; }

  // These give the number of the current forward pass, which selects its stream of random numbers. A replayable layer
  // has to read it from memory, since a CUDA graph freezes the arguments of its kernels.
  std::int64_t pass() const { return pass_; }
  const std::int64_t* pass_on(Device device) const { return pass_in_memory_.Read(device); }
  void set_pass(std::int64_t pass);

  // The net notes these before it sets its layers up.
  SourceUse& UseOf(const Layer& source) { return uses_[&source]; }

  // Returns a guard for indices from 0 to limit - 1. A bad one is reported as "`what` 37 is outside 0..9; `remedy`".
  IndexGuard Guard(Device device, const Layer& layer, const std::string& what, std::int64_t limit, std::string remedy);

  Array<PassStatus>& status() { return status_; }
  void ClearStatus() { *status_.Overwrite(Device::kCpu) = {}; }
  // If `status` has a fault, clears the net's status and throws the error.
  void ThrowFault(const PassStatus& status);

 private:
  struct GuardedIndex {
    const Layer* layer = nullptr;
    std::string what;
    std::int64_t limit = 0;
    std::string remedy;
  };

  Workspace workspace_;
  Workspace side_workspace_;
  Device device_ = Device::kCpu;
  Precision precision_ = Precision::kFp32;
  std::int64_t pass_ = 0;
  Array<std::int64_t> pass_in_memory_{1};
  Array<PassStatus> status_{1};
  std::map<const Layer*, SourceUse> uses_;
  std::vector<GuardedIndex> guards_;
  std::map<std::pair<const Layer*, std::string>, int> guard_ids_;
};

}  // namespace framework

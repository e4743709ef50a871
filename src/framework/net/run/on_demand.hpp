// Keeping blobs on demand. A script may read any blob, but reads few. So the net keeps only those that it has asked
// for, and when it asks for another, repeats the last pass from copies of what that pass started from.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "framework/compute/blob_copies.hpp"
#include "framework/net/run/plan_runner.hpp"

namespace framework {

class OnDemandBlobs {
 public:
  // A pass can be repeated if the layers that cannot be replayed can be left out of it, with their tops as given.
  static bool CanRepeatPasses(const Graph& graph);

  explicit OnDemandBlobs(Graph& graph);

  // Returns the names to keep, as PlanOptions::keep has them.
  std::optional<std::vector<std::string>> keep() const;
  bool IsKept(int name) const { return keeps_all_ || kept_[name]; }

  // The executor calls these around each whole pass. `plan` is the one that runs it.
  void BeforeForward(const Plan& plan);
  void AfterForward(const Plan& plan);
  void BeforeBackward(const Plan& plan);

  // Keeps a name from now on, or with kNone all names, and gives it the values that the last pass would have left.
  // `replan` has to make a plan that follows keep(). Returns whether it has repeated a pass.
  bool Keep(int name, const std::function<PlanRunner&()>& replan);

 private:
  enum class Hidden : std::uint8_t { kNothing, kForwardPass, kBothPasses };

  void CopyWhatIsVisible(BlobCopies& copies) const;
  void RepeatLastPass(PlanRunner& runner);

  Graph& graph_;
  std::vector<bool> kept_;
  int demands_ = 0;
  bool keeps_all_ = false;
  Hidden hidden_ = Hidden::kNothing;  // What has run since the blobs that are not kept last had their values.
  BlobCopies parameters_{Device::kCpu, /*is_lazy=*/true};
  BlobCopies given_{Device::kGpu};
  BlobCopies output_diffs_{Device::kGpu};
};

}  // namespace framework

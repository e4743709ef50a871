// What the fusion passes share: finding steps that feed only each other, and replacing them with one.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "framework/net/plan/plan.hpp"

namespace framework {

// Steps of which each consumes the one top of the step before, a value that nobody else will miss.
class Chain {
 public:
  Chain(const Plan& plan, const std::vector<int>& consumers, const std::vector<bool>& taken, int first)
      : plan_(plan), consumers_(consumers), taken_(taken), members_{first} {}

  const Step& first() const { return plan_.steps[members_.front()]; }
  const Step& last() const { return plan_.steps[members_.back()]; }
  std::size_t size() const { return members_.size(); }
  const std::vector<int>& members() const { return members_; }

  // Adds the next step if it is a declared layer of that type which `accept` likes. Returns it, or null.
  const Step* Extend(std::string_view type, const std::function<bool(const Step&)>& accept = nullptr);

  // The step in which `layer` does the work of all. Its bottoms are those that come from outside the chain, in order.
  Step Become(std::shared_ptr<Layer> layer) const;

 private:
  const Plan& plan_;
  const std::vector<int>& consumers_;
  const std::vector<bool>& taken_;
  std::vector<int> members_;
};

// Offers `fuse` a chain that starts at each step. A step that it returns takes the place of the chain's last.
void FuseChains(Plan& plan, const std::function<std::optional<Step>(Chain&)>& fuse);

// Whether a Scale step has a parameter for each channel.
bool ScalesChannels(const Step& scale);
// Whether an Eltwise step is a + b.
bool IsPlainSum(const Step& eltwise);

}  // namespace framework

// What the fusion passes share: finding steps that feed only each other, and replacing them with one.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "framework/kit/role.hpp"
#include "framework/net/plan/plan.hpp"

namespace framework {

// A run of steps, each of which consumes the only top of the step before. Nothing else needs those intermediate values.
class Chain {
 public:
  Chain(const Plan& plan, const std::vector<int>& consumers, const std::vector<bool>& taken, int first)
      : plan_(plan), consumers_(consumers), taken_(taken), members_{first} {}

  const Step& first() const { return plan_.steps[members_.front()]; }
  const Step& last() const { return plan_.steps[members_.back()]; }
  std::size_t size() const { return members_.size(); }
  const std::vector<int>& members() const { return members_; }

  // Adds the next step if it is a declared layer that `accept` returns true for, and returns whether it did.
  bool ExtendIf(const std::function<bool(const Step&)>& accept);

  // Adds the next step if its layer has that kind of role and `accept` returns true. Returns the role, or nothing.
  template <class Kind>
  std::optional<Kind> Extend(const std::function<bool(const Step&, const Kind&)>& accept = nullptr) {
    const bool extended = ExtendIf([&](const Step& next) {
      const Role role = next.layer->role();
      return role.Is<Kind>() && (!accept || accept(next, role.As<Kind>()));
    });
    return extended ? std::optional(last().layer->role().As<Kind>()) : std::nullopt;
  }

  // Returns the affine map of the normalisation that ends the chain: its own, or else that of the next step, which is
  // then added. It is the identity if there is neither.
  ChannelAffineRole AffineOf(const NormalizationRole& normalization,
                             const std::function<bool(const Step&, const ChannelAffineRole&)>& accept = nullptr) {
    if (normalization.affine) return *normalization.affine;
    return Extend<ChannelAffineRole>(accept).value_or(ChannelAffineRole{});
  }

  // Returns the step in which `operation` does the whole chain's work. Its bottoms are those from outside the chain, in
  // order.
  Step ToStep(std::shared_ptr<Operation> operation) const;

 private:
  const Plan& plan_;
  const std::vector<int>& consumers_;
  const std::vector<bool>& taken_;
  std::vector<int> members_;
};

// Returns whether a step is a split that is worth fusing, which it is only for the sum of its two gradients.
bool SumsTwoGradients(const Step& step);

// Offers `fuse` a chain that starts at each step. A step that it returns takes the place of the chain's last.
void FuseChains(Plan& plan, const std::function<std::optional<Step>(Chain&)>& fuse);

}  // namespace framework

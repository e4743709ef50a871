// In a prototxt, working in place is only a hint. It is granted where nothing can tell the difference, which rules out
// the wrong gradients that Caffe gives for, say, TanH followed by Dropout in place.
#include <numeric>

#include "framework/core/buffer.hpp"
#include "framework/net/plan/passes.hpp"

namespace framework {
namespace {

// Sets of values with one buffer. A top joins the set of a bottom, so one step of indirection finds a value's set.
class AliasSets {
 public:
  explicit AliasSets(std::size_t values) : roots_(values) { std::iota(roots_.begin(), roots_.end(), 0); }

  int Root(int value) const { return roots_[value]; }
  void Join(int top, int member) { roots_[top] = Root(member); }

  // The owner is a member that users have a view of, or else the first that they can see, so that views stay valid.
  void Assign(int PlannedValue::* owner, const std::shared_ptr<Buffer>& (Blob::*side)() const, Plan& plan) const {
    std::vector<int> chosen(roots_.size(), kNone);
    const auto is_viewed = [&](int id) { return (*plan.values[id].blob.*side)()->viewed(); };
    for (int id = 0; id < std::ssize(roots_); ++id) {
      int& best = chosen[Root(id)];
      if (plan.values[id].data_is_visible() && (best == kNone || (is_viewed(id) && !is_viewed(best)))) best = id;
    }
    for (int id = 0; id < std::ssize(roots_); ++id) {
      plan.values[id].*owner = chosen[Root(id)] != kNone ? chosen[Root(id)] : Root(id);
    }
  }

 private:
  std::vector<int> roots_;
};

class Aliasing {
 public:
  explicit Aliasing(Plan& plan)
      : plan_(plan), data_(plan.values.size()), diffs_(plan.values.size()), needed_(plan.values.size()) {}

  void Run() {
    for (const Step& step : plan_.steps) {
      if (step.traits.tops_alias_bottom) {
        AliasTops(step, step.bottoms[0]);
        if (step.tops.size() == 1) AliasDiffs(step);
      } else if (step.tops_alias) {
        AliasTops(step, step.tops[0]);
      } else if (step.traits.in_place && IsHinted(step)) {
        if (!needed_[data_.Root(step.bottoms[0])] && !step.ReadsBottomInBackward(0))
          data_.Join(step.tops[0], step.bottoms[0]);
        AliasDiffs(step);
      }
      MarkNeeded(step);
    }
    data_.Assign(&PlannedValue::data_owner, &Blob::data_buffer, plan_);
    diffs_.Assign(&PlannedValue::diff_owner, &Blob::diff_buffer, plan_);
  }

 private:
  bool IsHinted(const Step& step) const {
    const PlannedValue& bottom = plan_.values[step.bottoms[0]];
    const PlannedValue& top = plan_.values[step.tops[0]];
    return bottom.name == top.name && bottom.format == top.format;
  }

  // The elements then belong to several names or readers, and none may overwrite them.
  void AliasTops(const Step& step, int source) {
    for (const int top : step.tops) data_.Join(top, source);
    needed_[data_.Root(source)] = true;
  }

  // A loss weight lives in its top's diff, which nothing may overwrite.
  void AliasDiffs(const Step& step) {
    const bool weighted = plan_.values[step.bottoms[0]].loss_weight != 0 || plan_.values[step.tops[0]].loss_weight != 0;
    if (step.propagate_down[0] && !weighted) diffs_.Join(step.tops[0], step.bottoms[0]);
  }

  void MarkNeeded(const Step& step) {
    for (int i = 0; i < std::ssize(step.bottoms); ++i) {
      if (step.ReadsBottomInBackward(i)) needed_[data_.Root(step.bottoms[i])] = true;
    }
    // A layer that is not replayable may count on its tops lasting from one pass to the next.
    for (const int top : step.tops) {
      if (step.ReadsTopInBackward() || !step.traits.replayable || plan_.values[top].loss_weight != 0) {
        needed_[data_.Root(top)] = true;
      }
    }
  }

  Plan& plan_;
  AliasSets data_;
  AliasSets diffs_;
  std::vector<bool> needed_;  // For each set's root, this says that its data may not be overwritten.
};

}  // namespace

void AliasValues(Plan& plan) { Aliasing(plan).Run(); }

}  // namespace framework

// Finds each buffer's live range, and places in an arena the buffers that nobody needs outside theirs.
#include <algorithm>
#include <limits>
#include <unordered_map>
#include <utility>

#include "framework/core/buffer.hpp"
#include "framework/net/plan/passes.hpp"

namespace framework {
namespace {

// Time counts the steps forward, and then goes on through the same steps backward.
struct Lifetime {
  Buffer* buffer;
  int first_write = std::numeric_limits<int>::max();
  int last_use = -1;
  bool pinned = false;
};

class Lifetimes {
 public:
  explicit Lifetimes(const Plan& plan) : plan_(plan), gets_gradient_(plan.values.size()) {
    for (const Step& step : plan.steps) {
      for (std::size_t i = 0; i < step.bottoms.size(); ++i) gets_gradient_[step.bottoms[i]] = step.propagate_down[i];
    }
    for (const PlannedValue& value : plan.values) {
      if (value.data_is_visible() || value.loss_weight != 0) Data(value).pinned = true;
      if (value.diff_is_visible() || value.loss_weight != 0) Diff(value).pinned = true;
    }
    for (int i = 0; i < std::ssize(plan.steps); ++i) {
      AddBottoms(plan.steps[i], i, BackwardTime(i));
      AddTops(plan.steps[i], i, BackwardTime(i));
    }
  }

  std::vector<Arena::LiveRange> LiveRanges() const {
    std::vector<Arena::LiveRange> ranges;
    for (const Lifetime& life : lifetimes_) {
      if (!life.pinned) ranges.push_back({life.buffer, life.first_write, life.last_use});
    }
    return ranges;
  }

 private:
  int BackwardTime(int step) const { return 2 * static_cast<int>(plan_.steps.size()) - 1 - step; }

  Lifetime& Of(Buffer* buffer) {
    const auto [entry, is_new] = index_.try_emplace(buffer, lifetimes_.size());
    if (is_new) lifetimes_.push_back({buffer});
    return lifetimes_[entry->second];
  }
  Lifetime& Data(const PlannedValue& value) { return Of(value.blob->data_buffer().get()); }
  Lifetime& Diff(const PlannedValue& value) { return Of(value.blob->diff_buffer().get()); }

  static void Use(Lifetime& life, int time, const Step& step) {
    life.last_use = std::max(life.last_use, time);
    life.pinned = life.pinned || !step.traits.replayable;
  }
  static void Write(Lifetime& life, int time, const Step& step) {
    life.first_write = std::min(life.first_write, time);
    Use(life, time, step);
  }

  void AddBottoms(const Step& step, int forward, int backward) {
    for (int i = 0; i < std::ssize(step.bottoms); ++i) {
      const PlannedValue& bottom = plan_.values[step.bottoms[i]];
      Use(Data(bottom), step.ReadsBottomInBackward(i) ? backward : forward, step);
      if (step.propagate_down[i]) Write(Diff(bottom), backward, step);
    }
  }

  void AddTops(const Step& step, int forward, int backward) {
    for (const int id : step.saved) {
      Write(Data(plan_.values[id]), forward, step);
      Use(Data(plan_.values[id]), backward, step);
    }
    for (const int id : step.tops) {
      const PlannedValue& top = plan_.values[id];
      Write(Data(top), forward, step);
      if (step.packs_tops) Data(top).pinned = Diff(top).pinned = true;
      if (step.ReadsTopInBackward()) Use(Data(top), backward, step);
      if (!step.needs_backward) continue;
      Use(Diff(top), backward, step);
      if (!gets_gradient_[id]) Diff(top).pinned = true;  // It has to stay zero.
    }
  }

  const Plan& plan_;
  std::vector<bool> gets_gradient_;
  std::vector<Lifetime> lifetimes_;
  std::unordered_map<Buffer*, std::size_t> index_;
};

}  // namespace

void ShareMemory(Plan& plan) {
  std::vector<Arena::LiveRange> ranges = Lifetimes(plan).LiveRanges();
  const int steps = static_cast<int>(plan.steps.size());
  for (const Arena::LiveRange& range : ranges) {
    const bool forward = range.last < steps;
    Step& last = plan.steps[forward ? range.last : 2 * steps - 1 - range.last];
    (forward ? last.dead_after_forward : last.dead_after_backward).push_back(range.buffer);
  }
  plan.arena = Arena(std::move(ranges));
}

}  // namespace framework

// Buffers take turns in slots of memory. A slot grows when one of its buffers does, so the plan holds for any shapes,
// and is tightest for those that it was made with.
#include "framework/core/memory.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <queue>
#include <unordered_map>

#include "framework/net/plan.hpp"

namespace framework {
namespace {

// Time counts the steps forward, and then goes on through the same steps backward.
struct Lifetime {
  Buffer* buffer;
  int first_write = std::numeric_limits<int>::max();
  int last_use = -1;
  bool pinned = false;

  std::size_t bytes() const { return static_cast<std::size_t>(buffer->count()) * SizeOf(buffer->format().type); }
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

  // Those that can take turns, in the order of their birth.
  std::vector<Lifetime> Lendable() const {
    std::vector<Lifetime> lendable;
    std::ranges::copy_if(lifetimes_, std::back_inserter(lendable), [](const Lifetime& life) { return !life.pinned; });
    std::ranges::stable_sort(lendable, {}, &Lifetime::first_write);
    return lendable;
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

struct Slot {
  std::size_t bytes = 0;
  std::vector<Buffer*> buffers;
};

// Each buffer takes the smallest free slot that holds it, or else enlarges the largest.
std::vector<Slot> AssignSlots(const std::vector<Lifetime>& lifetimes) {
  std::vector<Slot> slots;
  std::multimap<std::size_t, std::size_t> free_by_size;
  using Lease = std::pair<int, std::size_t>;  // Until when, and which slot.
  std::priority_queue<Lease, std::vector<Lease>, std::greater<>> leases;
  for (const Lifetime& life : lifetimes) {
    for (; !leases.empty() && leases.top().first < life.first_write; leases.pop()) {
      free_by_size.emplace(slots[leases.top().second].bytes, leases.top().second);
    }
    std::size_t slot = slots.size();
    if (free_by_size.empty()) {
      slots.emplace_back();
    } else {
      auto best = free_by_size.lower_bound(life.bytes());
      if (best == free_by_size.end()) --best;
      slot = free_by_size.extract(best).mapped();
    }
    slots[slot].bytes = std::max(slots[slot].bytes, life.bytes());
    slots[slot].buffers.push_back(life.buffer);
    leases.emplace(life.last_use, slot);
  }
  return slots;
}

}  // namespace

void ShareMemory(Plan& plan) {
  const std::vector<Lifetime> lifetimes = Lifetimes(plan).Lendable();
  for (const Slot& slot : AssignSlots(lifetimes)) {
    const auto memory = std::make_shared<Memory>(slot.bytes);
    for (Buffer* buffer : slot.buffers) {
      buffer->Clear();
      buffer->MoveTo(memory, 0, /*fixed=*/false);
      plan.lent.push_back(buffer);
    }
  }
  const int steps = static_cast<int>(plan.steps.size());
  for (const Lifetime& life : lifetimes) {
    const bool forward = life.last_use < steps;
    Step& last = plan.steps[forward ? life.last_use : 2 * steps - 1 - life.last_use];
    (forward ? last.dead_after_forward : last.dead_after_backward).push_back(life.buffer);
  }
}

}  // namespace framework

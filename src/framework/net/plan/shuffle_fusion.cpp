#include <memory>
#include <optional>

#include "framework/compute/channel_mover.hpp"
#include "framework/kit/role.hpp"
#include "framework/net/plan/chain.hpp"
#include "framework/net/plan/passes.hpp"

namespace framework {
namespace {

class FusedShuffle final : public Operation {
 public:
  explicit FusedShuffle(std::int64_t groups) : groups_(groups) {}

  Traits traits() const override { return {.backward_reads = Reads::kNothing, .replayable = true}; }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    mover_.Forward(device, bottom, groups_, top);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    mover_.Backward(device, top, groups_, propagate_down, bottom);
  }

 private:
  std::int64_t groups_;
  ChannelMover mover_;
};

std::optional<Step> TryFusingShuffle(const Plan& plan, Chain& chain) {
  const Role role = chain.first().layer->role();
  std::optional<ChannelShuffleRole> shuffle;
  if (role.Is<ChannelShuffleRole>()) shuffle = role.As<ChannelShuffleRole>();
  if (role.Is<ChannelConcatRole>()) shuffle = chain.Extend<ChannelShuffleRole>();
  if (!shuffle || plan.values[chain.last().tops[0]].format.layout != Layout::kChannelsLast) return std::nullopt;
  chain.Extend<SliceRole>([](const Step& /*step*/, const SliceRole& slice) { return slice.along_channels; });
  if (chain.size() == 1) return std::nullopt;
  return chain.ToStep(std::make_shared<FusedShuffle>(shuffle->groups));
}

}  // namespace

void FuseShuffles(Plan& plan) {
  FuseChains(plan, [&](Chain& chain) { return TryFusingShuffle(plan, chain); });
}

}  // namespace framework

#include "framework/net/plan/passes.hpp"

#include <array>

#include "framework/families/situation/slice_fusion.hpp"

namespace framework {

std::span<const Pass> Passes() {
  static constexpr std::array kPasses{situation::FuseSlices, ChooseFormats, FuseWidenings, FuseConvolutions,
                                      FuseBatchNorms,        FuseShuffles,  AliasValues,   MarkManyTops};
  return kPasses;
}

}  // namespace framework

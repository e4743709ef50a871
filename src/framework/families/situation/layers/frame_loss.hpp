// MILFrameLoss: the likelihood that any reference frame holds in any box of an image, and the frames that it predicts.
// Yatskar, Zettlemoyer and Farhadi, 2016.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "framework/layer.hpp"

namespace framework::situation {

// The number of values of each role of a MILFrameLoss layer that has been set up. Empty for any other layer.
std::vector<std::int64_t> RoleSizes(const Layer& frame_loss);

// A layer that does the work of `frame_loss` with all the role scores in its first bottom, where role a starts at
// columns[a]. The other bottoms and the tops are as before. Reshaping `frame_loss` is left to the caller.
std::shared_ptr<Layer> ReadRolesInPlace(Layer& frame_loss, std::vector<std::int64_t> columns);

}  // namespace framework::situation

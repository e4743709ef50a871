// A layer's fast convolutions on the CPU, with the weights and kernels that they keep between passes.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "framework/cpu/convolution.hpp"

namespace framework {

class HostConvolution {
 public:
  // Offers a pass to each method, the most specialised first, until one takes it.
  template <class Attempt>
  bool Try(const Attempt& attempt) {
    if (methods_.empty()) {
      methods_.push_back(cpu::MakeWinogradMethod());
      methods_.push_back(cpu::MakePointwiseMethod());
      methods_.push_back(cpu::MakeDirectMethod());
      if constexpr (kWithOnednn) methods_.push_back(cpu::MakeOnednnMethod());
    }
    return std::ranges::any_of(methods_, [&](const auto& method) { return attempt(*method); });
  }

 private:
  std::vector<std::unique_ptr<cpu::ConvolutionMethod>> methods_;
};

}  // namespace framework

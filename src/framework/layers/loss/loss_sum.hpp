// Runs both passes of a loss that is a normalised sum of terms. The layer supplies a formula, as loss_sum_kernels.hpp
// describes, and a .cu file such as loss_sum.cu instantiates the two kernels for that formula.
#pragma once

#include <cstdint>

#include "framework/blob.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/total.hpp"
#include "framework/kit/workspace.hpp"
#include "framework/layers/loss/loss_sum_kernels.hpp"

namespace framework {

class LossSum {
 public:
  template <class Formula>
  void Forward(Device device, Workspace& workspace, const Formula& formula, std::int64_t terms, LossDivisor divisor,
               Blob& top) {
    AddUp(device, workspace, terms,
          FormulaTerms<Formula>{formula, divisor, top.mutable_data(device), divided_by_.Overwrite(device)});
  }

  template <class Formula>
  void Backward(Device device, const Formula& formula, const Blob& top, Blob& bottom) const {
    Launch(device, Indices{bottom.count(), 4},
           FormulaGradient<Formula>{formula, top.diff(device), divided_by_.Read(device), bottom.mutable_diff(device)});
  }

  float divisor() const { return *divided_by_.Read(Device::kCpu); }  // It is that of the last forward pass.

 private:
  Array<float> divided_by_{1};
};

// Returns the divisor that averages over the items of the batch.
inline LossDivisor PerItem(const Blob& blob) { return {.fixed = static_cast<float>(blob.num())}; }

inline std::int64_t ValuesPerItem(const Blob& blob) { return blob.num_axes() > 1 ? blob.count(1) : 1; }

// Whether two blobs have the same number of items, and of values in each item.
inline bool ItemsMatch(const Blob& a, const Blob& b) { return a.num() == b.num() && a.count() == b.count(); }

}  // namespace framework

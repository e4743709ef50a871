// The base of losses that compare their first two bottoms value by value.
#pragma once

#include <vector>

#include "framework/kit/portable_layer.hpp"
#include "framework/layers/loss/loss_sum.hpp"

namespace framework {

class TargetLossLayer : public PortableLayer {
 protected:
  Arity arity() const override { return Arity::Exactly(2, 1); }
  Traits traits() const final { return {.backward_reads = Reads::kBottom, .replayable = true}; }
  bool is_loss() const final { return true; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (!ItemsMatch(*bottom[0], *bottom[1])) {
      Fail(Describe(bottom, 0), " and ", Describe(bottom, 1),
           " cannot be compared; give them the same number of items, and of values in each");
    }
    top[0]->Reshape({});
  }

  // The backward pass of a loss that is symmetric in its first two bottoms. `formula_for(side)` returns the formula
  // with bottom `side` as the input, and the other bottom as the target.
  template <class FormulaFor>
  void BackwardToBothSides(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                           const Blobs& bottom, const FormulaFor& formula_for) const {
    for (const int side : {0, 1}) {
      if (propagate_down[side]) sum_.Backward(device, formula_for(side), *top[0], *bottom[side]);
    }
  }

  LossSum& sum() { return sum_; }
  const LossSum& sum() const { return sum_; }

 private:
  LossSum sum_;
};

}  // namespace framework

// The base of losses with one class label for each item. Bottom 0 holds a row of K values for each of N items, and
// bottom 1 holds the N labels. The loss is the sum of the formula's terms, divided by N.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "framework/core/units.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/loss/loss_sum.hpp"
#include "framework/layers/loss/per_item_loss.hpp"

namespace framework {

template <class Formula>
class ItemLossLayer : public PortableLayer {
  Arity arity() const final { return Arity::Exactly(2, 1); }
  Traits traits() const final { return {.backward_reads = Reads::kBottom, .replayable = true}; }
  bool is_loss() const final { return true; }
  bool HasGradient(int bottom) const final { return bottom == 0; }
  bool TakesClasses(int bottom) const final { return bottom == 1; }

  void Reshape(const Blobs& bottom, const Blobs& top) final {
    RequirePerItemLoss(*this, "leave those items out");
    if (bottom[1]->count() != bottom[0]->num()) {
      Fail(Describe(bottom, 0), " needs ", Plural(bottom[0]->num(), "label"), ", but ", Describe(bottom, 1), " has ",
           bottom[1]->count(), "; give one class number for each item");
    }
    top[0]->Reshape({});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) final {
    sum_.Forward(device, workspace(), FormulaFor(Rows(device, bottom)), bottom[0]->count(), PerItem(*bottom[0]),
                 *top[0]);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) final {
    sum_.Backward(device, FormulaFor(Rows(device, bottom)), *top[0], *bottom[0]);
  }

  virtual Formula FormulaFor(const LabelledRows& rows) const = 0;

  LabelledRows Rows(Device device, const Blobs& bottom) const {
    const std::int64_t classes = ValuesPerItem(*bottom[0]);
    const std::string remedy = Text('"', param().bottom(0), "\" scores ", classes,
                                    " classes, numbered from 0: correct the labels or num_output");
    const IndexGuard guard = context().Guard(device, *this, "label", classes, remedy);
    return {bottom[0]->data(device), {bottom[1]->data(device), {}, guard}, classes};
  }

  LossSum sum_;
};

}  // namespace framework

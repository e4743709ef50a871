#include "framework/families/darknet/weight_average.hpp"

#include <algorithm>

#include "framework/families/darknet/weights_layout.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/launch.hpp"

namespace framework::darknet {

WeightAverage::WeightAverage(const Net& net, float alpha, std::int64_t max_batches)
    : alpha_(alpha), max_batches_(max_batches) {
  for (const SectionWeights& section : SectionsOf(net)) {
    if (section.layers[0]->type() != "Convolution") continue;
    for (const WeightRange& range : section.ranges) {
      if (range.divisor == nullptr) weights_.push_back(range.blob);
    }
  }
}

void WeightAverage::Update(std::int64_t before, std::int64_t now) {
  if (now < max_batches_ / 2) return;
  const Device device = CurrentDevice();
  const auto blend = [device](Blob& to, float own_share, const Blob& from) {
    float* values = to.mutable_data(device);
    Launch(device, Elements{to.count()},
           WeightedSum<float>{
               .out = values, .a = values, .a_weight = own_share, .b = from.data(device), .b_weight = 1 - own_share});
  };
  const std::int64_t last = max_batches_ - 1000;
  for (std::size_t i = 0; i < weights_.size(); ++i) {
    if (i == averages_.size()) {
      blend(averages_.emplace_back(weights_[i]->shape()), 0, *weights_[i]);
    } else if (now < last) {
      blend(averages_[i], alpha_, *weights_[i]);
    } else if (before < last) {
      blend(*weights_[i], 0, averages_[i]);
    }
  }
}

void WeightAverage::WithAverage(const std::function<void()>& use) {
  Swap();
  try {
    use();
  } catch (...) {
    Swap();
    throw;
  }
  Swap();
}

void WeightAverage::Swap() {
  for (std::size_t i = 0; i < averages_.size(); ++i)
    std::ranges::swap_ranges(averages_[i].mutable_values(), weights_[i]->mutable_values());
}

}  // namespace framework::darknet

// LabelSpecificAdd adds a margin to the score of each item's label in TRAIN, if that score is above the negated margin
// (Wang et al., 2018). In TEST it copies the scores. An optional second top reports the margin.
#include "framework/layers/forks/face/label_specific_add.hpp"

#include "framework/compute/copy.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/layers/loss/classifier_layer.hpp"

namespace framework {
namespace {

class LabelSpecificAddLayer final : public ClassifierLayer {
  Arity arity() const override { return {2, 2, 1, 2}; }
  Traits traits() const override { return {.backward_reads = Reads::kNothing, .in_place = true, .replayable = true}; }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    FieldChecker(origin()).Range("label_specific_add_param.bias", fields().bias());
    if (bottom[0]->num_axes() < 2 || bottom[1]->count() != bottom[0]->num()) {
      Fail(Describe(bottom, 1), " has to have a label for each row of ", Describe(bottom, 0));
    }
    top[0]->ReshapeLike(*bottom[0]);
    if (top.size() == 2) top[1]->Reshape({1});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    if (phase() != caffe::TRAIN) {
      if (top.size() == 2) Fill(device, *top[1]->data_buffer(), 0);
      return CopyData(device, *bottom[0], *top[0]);
    }
    const caffe::LabelSpecificAddParameter& p = fields();
    const bool anneals = p.has_bias_base();
    const std::int64_t classes = bottom[0]->count(1);
    Launch(device, Indices{top[0]->count(), 4},
           AddMargin{.scores = {bottom[0]->data(device), Labels(device, bottom, classes, {}), classes},
                     .pass = context().pass_on(device),
                     .first_pass = static_cast<float>(p.iteration()),
                     .base = p.bias_base(),
                     .gamma = p.bias_gamma(),
                     .power = p.bias_power(),
                     .low = anneals ? p.bias_min() : p.bias(),
                     .high = anneals ? p.bias_max() : p.bias(),
                     .y = top[0]->mutable_data(device),
                     .reported_bias = top.size() == 2 ? top[1]->mutable_data(device) : nullptr});
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    CopyDiff(device, *top[0], *bottom[0]);
  }

  const caffe::LabelSpecificAddParameter& fields() const { return param().label_specific_add_param(); }
};
REGISTER_LAYER("LabelSpecificAdd", LabelSpecificAddLayer);

}  // namespace
}  // namespace framework

// MultiBoxPrior gives MXNet's anchors for each cell of a feature map, as (1, A, 4) corners in fractions of the image. A
// cell has every size at the first ratio, and then the first size at each further ratio. It uses only its bottom's
// shape.
#include "framework/families/mxnet/layers/multibox_prior.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "framework/io/field_checker.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::mxnet {
namespace {

class MultiBoxPriorLayer final : public PortableLayer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .formatted_tops = 0,
            .backward_reads = Reads::kNothing,
            .replayable = true};
  }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const std::vector<float> sizes = Positive("multibox_prior_param.size", fields().size());
    const std::vector<float> ratios = Positive("multibox_prior_param.ratio", fields().ratio());
    shapes_.Resize(std::ssize(sizes) + std::ssize(ratios) - 1);
    AnchorShape* shape = shapes_.Overwrite(Device::kCpu);
    for (const float size : sizes) *shape++ = {size, std::sqrt(ratios[0])};
    for (const float ratio : std::span(ratios).subspan(1)) *shape++ = {sizes[0], std::sqrt(ratio)};
    RequirePair("multibox_prior_param.step", fields().step());
    RequirePair("multibox_prior_param.offset", fields().offset());
    if (!fields().step().empty() && fields().step(0) * fields().step(1) < 0) {
      FailField("multibox_prior_param.step", " has opposite signs; give two positive steps, or none");
    }
  }

  std::vector<float> Positive(const char* field, const google::protobuf::RepeatedField<float>& stated) const {
    for (const float value : stated) FieldChecker(origin()).Positive(field, value);
    return stated.empty() ? std::vector{1.F} : std::vector(stated.begin(), stated.end());
  }

  void RequirePair(const char* field, const google::protobuf::RepeatedField<float>& stated) const {
    if (!stated.empty() && stated.size() != 2) FailField(field, " needs two values, for y and then x");
    for (const float value : stated) FieldChecker(origin()).Range(field, value);
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    if (bottom[0]->num_axes() != 4 || bottom[0]->count(2) == 0) Fail(Describe(bottom, 0), " has to be N x C x H x W");
    top[0]->Reshape({1, Count({bottom[0]->count(2), shapes_.size()}), 4});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const bool has_steps = !fields().step().empty() && std::ranges::min(fields().step()) > 0;
    const auto axis = [&](int i) {
      const std::int64_t cells = bottom[0]->shape(2 + i);
      return GridAxis{cells, has_steps ? fields().step(i) : 1 / static_cast<float>(cells),
                      fields().offset().empty() ? 0.5F : fields().offset(i)};
    };
    Launch(device, Indices{top[0]->shape(1), 8},
           LayOutAnchors{shapes_.Read(device), shapes_.size(), axis(0), axis(1), fields().clip(),
                         top[0]->mutable_data(device)});
  }

  const caffe::MultiBoxPriorParameter& fields() const { return param().multibox_prior_param(); }

  Array<AnchorShape> shapes_;
};
REGISTER_LAYER("MultiBoxPrior", MultiBoxPriorLayer);

}  // namespace
}  // namespace framework::mxnet

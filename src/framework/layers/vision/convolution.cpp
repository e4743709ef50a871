// Convolution (strictly, cross-correlation) over any number of spatial axes, and Deconvolution, its transpose: what one
// does forward, the other does backward.
#include "framework/layers/vision/convolution.hpp"

#include "framework/compute/convolution/convolver.hpp"
#include "framework/compute/convolution/space_to_depth.hpp"
#include "framework/compute/side_by_side.hpp"
#include "framework/core/units.hpp"
#include "framework/layers/portable_layer.hpp"
#include "framework/layers/vision/folding.hpp"
#include "framework/layers/vision/window_fields.hpp"

namespace framework {
namespace {

class ConvolutionLayer : public PortableLayer {
 public:
  ConvolutionLayer() = default;
  ConvolutionLayer(const ConvolutionLayer& declared, const ConvolutionTail& tail)
      : declared_(&declared),
        tail_(tail),
        window_(declared.window_),
        inputs_(declared.inputs_),
        reads_image_(declared.reads_image_),
        geometry_(declared.geometry_) {}

  bool IsFusible() const { return !transposed() && window_.channel_axis() == 1; }

 private:
  virtual bool transposed() const { return false; }

  Arity arity() const final { return {.min_bottoms = 1, .min_tops = 1}; }
  Traits traits() const final {
    const Reads with_relu = Learns(kWeights) ? Reads::kBoth : Reads::kTop;
    const Reads without = Learns(kWeights) ? Reads::kBottom : Reads::kNothing;
    return {.types = TakesAnyFormat() ? Types::kCompute : Types::kFloat,
            .layouts = TakesAnyFormat() ? Layouts::kFastest : Layouts::kPlain,
            .formatted_bottoms = ReadsPlainImage() ? 0 : kUnlimited,
            .backward_reads = tail_.negative_slope ? with_relu : without,
            .replayable = true};
  }

  Footprint footprint(const Blobs& /*bottom*/, const Blobs& top) const final {
    const Convolver convolver = MakeConvolver(Device::kGpu, *top[0], workspace());
    const Blob& weights = *Parameter(kWeights);
    const std::int64_t folded = tail_.batch_norm != nullptr ? weights.count() * std::int64_t{sizeof(float)} : 0;
    return {folded + WeightCache::Bytes(weights, convolver.format),
            PacksImage(convolver) ? SpaceToDepth::PackedBytes(convolver) : 0};
  }

  void LayerSetUp(const Blobs& bottom, const Blobs& top) final {
    if (bottom.size() != top.size()) {
      Fail("it has ", Plural(std::ssize(bottom), "bottom"), " and ", Plural(std::ssize(top), "top"),
           "; give a top for each bottom");
    }
    window_ = WindowFields(*this, *bottom[0], Axis("convolution_param.axis", fields().axis(), *bottom[0]));
    inputs_ = bottom[0]->shape(window_.channel_axis());
    const std::int64_t outputs = fields().num_output();
    const std::int64_t groups = Groups();
    if (outputs == 0) FailField("convolution_param.num_output", " is 0 or missing; use 1 or more");
    if (inputs_ == 0) Fail(Describe(bottom, 0), " has no channels");
    if (groups == 0 || inputs_ % groups != 0 || outputs % groups != 0) {
      FailField("convolution_param.group", " is ", groups, "; it has to divide both the ", inputs_,
                " input channels and the ", outputs, " outputs");
    }
    FitGeometry(bottom);  // A kernel that does not fit may be huge.
    reads_image_ = !transposed() && bottom.size() == 1 && SpaceToDepth::Suits(geometry_);

    Shape shape = transposed() ? Shape{inputs_, outputs / groups} : Shape{outputs, inputs_ / groups};
    for (const std::int64_t size : window_.kernel_shape()) shape.push_back(size);
    AddParameter(shape, fields().weight_filler());
    if (fields().bias_term()) AddParameter({outputs}, fields().bias_filler());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) final {
    FitGeometry(bottom);
    if (const std::int64_t channels = bottom[0]->shape(window_.channel_axis()); channels != inputs_) {
      Fail(Describe(bottom, 0), " has ", channels, " channels, but the weights were made for ", inputs_);
    }
    for (int i = 0; i < std::ssize(top); ++i) {
      if (bottom[i]->shape() != bottom[0]->shape()) {
        Fail(Describe(bottom, i), " differs in shape from ", Describe(bottom, 0), "; they have to be equal");
      }
      top[i]->Reshape(window_.TopShape(*bottom[0], geometry_, fields().num_output(), transposed()));
    }
  }

  void FitGeometry(const Blobs& bottom) {
    geometry_ = window_.Fit(*this, *bottom[0], Describe(bottom, 0), transposed());
    geometry_.in_channels = transposed() ? fields().num_output() : inputs_;
    geometry_.out_channels = transposed() ? inputs_ : fields().num_output();
    geometry_.groups = Groups();
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) final {
    const Blob* master = Parameter(kWeights);
    Epilogue epilogue{Parameter(kBias), tail_.adds_residual ? bottom[1] : nullptr, tail_.negative_slope};
    if (tail_.batch_norm != nullptr) {
      folded_.Update(device, *declared_, *tail_.batch_norm, tail_.scale);
      master = &folded_.weights();
      epilogue.bias = &folded_.bias();
    }
    const Convolver convolver = MakeConvolver(device, *top[0], workspace());
    if (PacksImage(convolver)) {
      packer_.Pack(convolver, *bottom[0])
          .Forward(*packer_.images().data_buffer(), packer_.Weights(convolver, *master), epilogue, bias_, *top[0]);
      return;
    }
    const Blob& weights = weights_.Get(device, *master, convolver.format);
    for (std::size_t i = 0; i < top.size(); ++i) {
      if (transposed()) {
        convolver.BackwardData(*bottom[i]->data_buffer(), weights, *top[i]->data_buffer());
        epilogue.Forward(device, AroundChannels(*top[i], device), *top[i]);
      } else {
        convolver.Forward(*bottom[i]->data_buffer(), weights, epilogue, bias_, *top[i]);
      }
    }
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) final {
    const Epilogue epilogue{.bias = Learns(kBias) ? Parameter(kBias) : nullptr, .negative_slope = tail_.negative_slope};
    for (std::size_t i = 0; i < top.size(); ++i) {
      epilogue.Backward(device, AroundChannels(*top[i], device), *top[i], workspace());
      const auto to_bottom = [&] { BackwardData(MakeConvolver(device, *top[i], workspace()), *top[i], *bottom[i]); };
      const auto to_weights = [&] {
        Workspace& own = SharesGpu(device) ? context().side_workspace() : workspace();
        BackwardFilter(MakeConvolver(device, *top[i], own), *top[i], *bottom[i]);
      };
      if (propagate_down[i] && Learns(kWeights) && SharesGpu(device)) {
        SideBySide(to_bottom, to_weights);
        continue;
      }
      if (propagate_down[i]) to_bottom();
      if (Learns(kWeights)) to_weights();
    }
  }

  // Whether the two gradients are computed side by side. Larger jobs fill the GPU alone, and get in each other's way.
  bool SharesGpu(Device device) const {
    constexpr std::int64_t kMostMultiplications = 4'000'000'000;
    const std::int64_t outputs = geometry_.batch * geometry_.out_channels * geometry_.out_area();
    return device == Device::kGpu && outputs <= kMostMultiplications / geometry_.filter_size();
  }

  void BackwardData(const Convolver& convolver, const Blob& top, Blob& bottom) {
    if (PacksImage(convolver)) {
      packer_.BackwardData(convolver, *top.diff_buffer(), *Parameter(kWeights), bottom);
      return;
    }
    const Blob& weights = weights_.Get(convolver.device, *Parameter(kWeights), convolver.format);
    if (transposed()) {
      convolver.Forward(*top.diff_buffer(), weights, *bottom.diff_buffer());
    } else {
      convolver.BackwardData(*top.diff_buffer(), weights, *bottom.diff_buffer());
    }
  }

  void BackwardFilter(const Convolver& convolver, const Blob& top, const Blob& bottom) {
    if (PacksImage(convolver)) {
      packer_.BackwardFilter(convolver, *top.diff_buffer(), *Parameter(kWeights));
    } else if (transposed()) {
      convolver.BackwardFilter(*top.diff_buffer(), *bottom.data_buffer(), *Parameter(kWeights));
    } else {
      convolver.BackwardFilter(*bottom.data_buffer(), *top.diff_buffer(), *Parameter(kWeights));
    }
  }

  static constexpr int kWeights = 0;
  static constexpr int kBias = 1;
  Blob* Parameter(int index) const {
    return index < std::ssize(declared_->blobs()) ? declared_->blobs()[index].get() : nullptr;
  }
  bool Learns(int index) const { return Parameter(index) != nullptr && declared_->param_propagate_down(index); }

  std::int64_t Groups() const {
    const bool depthwise = type() == "ConvolutionDepthwise" || type() == "DepthwiseConvolution";
    return depthwise && !fields().has_group() ? inputs_ : fields().group();
  }
  const caffe::ConvolutionParameter& fields() const { return param().convolution_param(); }
  bool TakesAnyFormat() const {
    return window_.channel_axis() == 1 && Convolver::Accelerated(context().device(), window_.spatial_axes());
  }
  bool ReadsPlainImage() const { return reads_image_ && context().device() == Device::kGpu && TakesAnyFormat(); }
  bool PacksImage(const Convolver& convolver) const { return ReadsPlainImage() && convolver.format != Format{}; }
  Extent AroundChannels(const Blob& top, Device device) const {
    return top.ExtentAround(window_.channel_axis(), device);
  }
  Convolver MakeConvolver(Device device, const Blob& top, Workspace& scratch) const {
    return {device, geometry_, top.format(device), context().tensor_cores(), scratch, &host_};
  }

  const ConvolutionLayer* declared_ = this;
  ConvolutionTail tail_;
  WindowFields window_;
  std::int64_t inputs_ = 0;
  bool reads_image_ = false;  // Its bottom has so few channels that a GPU best takes it as plain fp32, and packed.
  ConvolutionGeometry geometry_;
  FoldedParameters folded_;
  WeightCache weights_;
  WeightCache bias_;
  SpaceToDepth packer_;
  mutable HostConvolution host_;
};
REGISTER_LAYER("Convolution", ConvolutionLayer);

// Two forks' names for a Convolution that has a group for each channel.
using ConvolutionDepthwiseLayer = ConvolutionLayer;
REGISTER_LAYER("ConvolutionDepthwise", ConvolutionDepthwiseLayer);
using DepthwiseConvolutionLayer = ConvolutionLayer;
REGISTER_LAYER("DepthwiseConvolution", DepthwiseConvolutionLayer);

class DeconvolutionLayer final : public ConvolutionLayer {
  bool transposed() const override { return true; }
};
REGISTER_LAYER("Deconvolution", DeconvolutionLayer);

}  // namespace

bool IsFusibleConvolution(const Layer& layer) {
  const auto* convolution = dynamic_cast<const ConvolutionLayer*>(&layer);
  return convolution != nullptr && convolution->IsFusible();
}

std::shared_ptr<Layer> FuseConvolution(const Layer& convolution, const ConvolutionTail& tail) {
  auto fused = std::make_shared<ConvolutionLayer>(dynamic_cast<const ConvolutionLayer&>(convolution), tail);
  fused->AttachLike(convolution);
  return fused;
}

}  // namespace framework

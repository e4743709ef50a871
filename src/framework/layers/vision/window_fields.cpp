#include "framework/layers/vision/window_fields.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "framework/core/units.hpp"

namespace framework {
namespace {

using Axis = ConvolutionGeometry::Axis;

// This limit is far above real use, and low enough that no product of two sizes overflows.
constexpr std::int64_t kLargestSize = 1 << 20;

// One size of the window: a repeated field, or a pair of fields for height and width.
struct SizeField {
  const char* name;
  const google::protobuf::RepeatedField<std::uint32_t>& values;
  const char* pair_name;
  std::optional<std::array<std::uint32_t, 2>> pair;
  std::optional<std::int64_t> default_size;
  std::int64_t min_size;
};

std::int64_t SizeAlong(const Layer& layer, const SizeField& field, int axis, int axes) {
  std::string path = Text("convolution_param.", field.name);
  std::int64_t size = field.default_size.value_or(0);
  if (field.pair) {
    if (!field.values.empty()) {
      layer.FailField(path, " is given beside ", field.pair_name, "_h and ", field.pair_name, "_w; keep one form");
    }
    path = Text("convolution_param.", field.pair_name, axis == 0 ? "_h" : "_w");
    if (axes != 2) layer.FailField(path, " is for two spatial axes, but there are ", axes, "; use ", field.name);
    size = field.pair->at(axis);
  } else if (field.values.size() > 1 && field.values.size() != axes) {
    layer.FailField(path, " is given ", field.values.size(), " times, but the number of spatial axes is ", axes,
                    "; give it once, or once for each");
  } else if (!field.values.empty()) {
    size = field.values[axis % field.values.size()];
  } else if (!field.default_size) {
    layer.FailField(path, " is missing; give it, or ", field.pair_name, "_h and ", field.pair_name, "_w");
  }
  if (size < field.min_size || size > kLargestSize) {
    layer.FailField(path, " is ", size, "; use ", field.min_size,
                    size < field.min_size ? " or more" : Text(" to ", kLargestSize));
  }
  return size;
}

}  // namespace

WindowFields::WindowFields(const Layer& layer, const Blob& bottom, int channel_axis)
    : channel_axis_(channel_axis), spatial_axes_(bottom.num_axes() - channel_axis - 1) {
  if (spatial_axes_ > ConvolutionGeometry::kMaxAxes) {
    layer.Fail("the bottom has ", spatial_axes_, " spatial axes; the limit is ", ConvolutionGeometry::kMaxAxes);
  }
  const caffe::ConvolutionParameter& p = layer.param().convolution_param();
  const auto pair = [](bool given, std::uint32_t height, std::uint32_t width) {
    return given ? std::optional(std::array{height, width}) : std::nullopt;
  };
  const SizeField kernel{"kernel_size",
                         p.kernel_size(),
                         "kernel",
                         pair(p.has_kernel_h() || p.has_kernel_w(), p.kernel_h(), p.kernel_w()),
                         {},
                         1};
  const SizeField stride{
      "stride", p.stride(), "stride", pair(p.has_stride_h() || p.has_stride_w(), p.stride_h(), p.stride_w()), 1, 1};
  const SizeField pad{"pad", p.pad(), "pad", pair(p.has_pad_h() || p.has_pad_w(), p.pad_h(), p.pad_w()), 0, 0};
  const SizeField dilation{"dilation", p.dilation(), "", std::nullopt, 1, 1};

  window_.num_axes = std::max(spatial_axes_, 1);
  for (int i = 0; i < spatial_axes_; ++i) {
    window_.axis[i] = {.kernel = SizeAlong(layer, kernel, i, spatial_axes_),
                       .stride = SizeAlong(layer, stride, i, spatial_axes_),
                       .pad = SizeAlong(layer, pad, i, spatial_axes_),
                       .dilation = SizeAlong(layer, dilation, i, spatial_axes_)};
  }
}

Shape WindowFields::kernel_shape() const {
  Shape shape;
  for (int i = 0; i < spatial_axes_; ++i) shape.push_back(window_.axis[i].kernel);
  return shape;
}

ConvolutionGeometry WindowFields::Fit(const Layer& layer, const Blob& bottom, const std::string& described,
                                      bool transposed) const {
  if (bottom.num_axes() != channel_axis_ + 1 + spatial_axes_) {
    layer.Fail(described, " no longer has the ", channel_axis_ + 1 + spatial_axes_,
               " axes that the layer was built for");
  }
  ConvolutionGeometry geometry = window_;
  geometry.batch = bottom.count(0, channel_axis_);
  for (int i = 0; i < spatial_axes_; ++i) {
    Axis& axis = geometry.axis[i];
    const int index = channel_axis_ + 1 + i;
    const std::int64_t size = bottom.shape(index);
    const std::int64_t span = axis.dilation * (axis.kernel - 1) + 1;
    if (size == 0) layer.Fail(described, " is empty along axis ", index);
    if (transposed) {
      axis.out = size;
      axis.in = axis.stride * (size - 1) + span - 2 * axis.pad;
      if (axis.in < 1) {
        layer.Fail("a pad of ", axis.pad, " leaves nothing of ", described, " along axis ", index, "; use less");
      }
    } else {
      if (span > size + 2 * axis.pad) {
        layer.Fail("the kernel spans ", Plural(span, "cell"), " along axis ", index, ", but ", described, " has only ",
                   size, " there, with a pad of ", axis.pad, "; use a smaller kernel, more padding or a larger input");
      }
      axis.in = size;
      axis.out = (size + 2 * axis.pad - span) / axis.stride + 1;
    }
  }
  return geometry;
}

Shape WindowFields::TopShape(const Blob& bottom, const ConvolutionGeometry& geometry, std::int64_t channels,
                             bool transposed) const {
  Shape shape(bottom.shape().begin(), bottom.shape().begin() + channel_axis_);
  shape.push_back(channels);
  for (int i = 0; i < spatial_axes_; ++i) shape.push_back(transposed ? geometry.axis[i].in : geometry.axis[i].out);
  return shape;
}

}  // namespace framework

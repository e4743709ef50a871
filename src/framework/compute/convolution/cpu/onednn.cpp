// Convolutions through oneDNN 2 or 3. A layer keeps the primitives for its latest shape, and oneDNN those for the 1,024
// most recent shapes of all layers, so a stream of sizes takes bounded memory.
#include <algorithm>
#include <cfenv>
#include <oneapi/dnnl/dnnl.hpp>
#include <span>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "framework/compute/convolution/cpu/method.hpp"
#include "framework/core/threads.hpp"
#include "framework/error.hpp"
#include "framework/kit/array.hpp"

namespace framework::cpu {
namespace {

using Description = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
constexpr auto kFloat = dnnl::memory::data_type::f32;
constexpr auto kTraining = dnnl::prop_kind::forward_training;
constexpr auto kDirect = dnnl::algorithm::convolution_direct;

const dnnl::engine& Engine() {
  static const auto* const kEngine = new dnnl::engine(dnnl::engine::kind::cpu, 0);  // Nets may outlive other statics.
  return *kEngine;
}

// oneDNN 2 takes a primitive's operands in a separate descriptor, and wants a scale for each activation.
template <class Primitive, class... Operands, class... Hint>
Primitive::primitive_desc Choose(const std::tuple<Operands...>& operands, const dnnl::primitive_attr& attributes,
                                 const Hint&... hint) {
  constexpr bool kAllowEmpty = true;
  return std::apply(
      [&](const auto&... each) -> Primitive::primitive_desc {
#if DNNL_VERSION_MAJOR >= 3
        return {Engine(), each..., hint..., attributes, kAllowEmpty};
#else
        return {typename Primitive::desc(each...), attributes, Engine(), hint..., kAllowEmpty};
#endif
      },
      operands);
}

void AppendRelu(dnnl::post_ops& steps, float negative_slope) {
#if DNNL_VERSION_MAJOR >= 3
  steps.append_eltwise(dnnl::algorithm::eltwise_relu, negative_slope, 0);
#else
  steps.append_eltwise(1, dnnl::algorithm::eltwise_relu, negative_slope, 0);
#endif
}

// The geometry in oneDNN's terms.
struct Operands {
  Description x;
  Description y;
  Description plain_weights;
  Description any_weights;
  dnnl::memory::dims strides;
  dnnl::memory::dims gaps;
  dnnl::memory::dims pads;

  Operands() = default;
  explicit Operands(const ConvolutionGeometry& g) {
    dnnl::memory::dims in{g.batch, g.in_channels};
    dnnl::memory::dims out{g.batch, g.out_channels};
    dnnl::memory::dims weights{g.out_channels / g.groups, g.in_channels / g.groups};
    if (g.groups > 1) weights.insert(weights.begin(), g.groups);
    for (const ConvolutionGeometry::Axis& axis : std::span(g.axis, g.num_axes)) {
      in.push_back(axis.in);
      out.push_back(axis.out);
      weights.push_back(axis.kernel);
      strides.push_back(axis.stride);
      gaps.push_back(axis.dilation - 1);
      pads.push_back(axis.pad);
    }
    constexpr Tag kChannelsLast[] = {Tag::nwc, Tag::nhwc, Tag::ndhwc};
    constexpr Tag kPlain[] = {Tag::abc, Tag::abcd, Tag::abcde, Tag::abcdef};
    x = {in, kFloat, kChannelsLast[g.num_axes - 1]};
    y = {out, kFloat, kChannelsLast[g.num_axes - 1]};
    plain_weights = {weights, kFloat, kPlain[weights.size() - 3]};
    any_weights = {weights, kFloat, Tag::any};
  }
};

// What a primitive is made for.
struct Problem {
  ConvolutionGeometry geometry;
  int threads = 0;
  bool has_bias = false;
  bool has_residual = false;
  std::optional<float> negative_slope;

  bool operator==(const Problem&) const = default;
};

dnnl::primitive_attr WithOurScratch() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

dnnl::convolution_forward::primitive_desc ChooseForward(const Problem& problem, const Operands& o) {
  dnnl::post_ops steps;
  if (problem.has_residual) steps.append_binary(dnnl::algorithm::binary_add, o.y);
  if (problem.negative_slope) AppendRelu(steps, *problem.negative_slope);
  dnnl::primitive_attr attributes = WithOurScratch();
  attributes.set_post_ops(steps);
  const Description bias =
      problem.has_bias ? Description({problem.geometry.out_channels}, kFloat, Tag::a) : Description();
  return Choose<dnnl::convolution_forward>(
      std::tie(kTraining, kDirect, o.x, o.any_weights, bias, o.y, o.strides, o.gaps, o.pads, o.pads), attributes);
}

template <class Primitive>
Primitive::primitive_desc ChooseBackward(const Problem& problem, const Operands& o) {
  const auto forward = ChooseForward(problem, o);
  if (!forward) return {};
  return Choose<Primitive>(std::tie(kDirect, o.x, o.any_weights, o.y, o.strides, o.gaps, o.pads, o.pads),
                           WithOurScratch(), forward);
}

// Some of oneDNN's kernels count the bytes of an image in 32 bits. Others go wrong where a window holds only padding.
bool IsOrdinary(const ConvolutionGeometry& g) {
  constexpr std::int64_t kMostFloats = 1 << 28;
  const auto overlaps = [](const auto& axis) { return axis.pad <= (axis.kernel - 1) * axis.dilation; };
  return std::max({g.in_channels * g.in_area(), g.out_channels * g.out_area(), g.out_channels * g.filter_size()}) <=
             kMostFloats &&
         std::ranges::all_of(std::span(g.axis, g.num_axes), overlaps);
}

double Multiplications(const ConvolutionGeometry& g) {
  return static_cast<double>(g.batch * g.out_channels * g.out_area()) * static_cast<double>(g.filter_size());
}

dnnl::memory Wrap(const Description& description, const void* address) {
  return {description, Engine(), const_cast<void*>(address)};
}

// One of the three passes.
class Pass {
 public:
  // Returns false if oneDNN has only its reference code for the problem, which is far slower than im2col. Its
  // "gemm:ref", which AArch64 gets, also adds a residual wrongly.
  template <class Chooser>
  bool Prepare(const Problem& problem, const Chooser& choose) {
    if (problem == problem_) return static_cast<bool>(primitive_);
    problem_ = {};
    primitive_ = {};
    operands_ = Operands(problem.geometry);
    const auto choice = choose(problem, operands_);
    if (choice && std::string_view(choice.impl_info_str()).find("ref") == std::string_view::npos) {
      weights_ = choice.query_md(dnnl::query::weights_md);
      if (weights_.is_zero()) weights_ = choice.query_md(dnnl::query::diff_weights_md);
      scratch_ = choice.scratchpad_desc();
      primitive_ = dnnl::primitive(choice);
    }
    problem_ = problem;
    return static_cast<bool>(primitive_);
  }

  const Operands& operands() const { return operands_; }
  const Description& weights() const { return weights_; }

  void Run(const dnnl::stream& stream, std::unordered_map<int, dnnl::memory> arguments, Workspace& workspace) const {
    arguments.emplace(DNNL_ARG_SCRATCHPAD, Wrap(scratch_, workspace.ForRoutine(Device::kCpu, scratch_.get_size())));
    primitive_.execute(stream, arguments);
  }

 private:
  Problem problem_;
  Operands operands_;
  Description weights_;
  Description scratch_;
  dnnl::primitive primitive_;
};

// oneDNN's ReLU turns NaN into 0, which would hide it. On x86 the instruction does raise the invalid-operation flag in
// the thread that ran it. Elsewhere it leaves no trace, so the ReLU is ours to apply.
#ifdef __x86_64__
constexpr bool kReluFlagsNan = true;
#else
constexpr bool kReluFlagsNan = false;
#endif

// Reads and clears that flag in every thread.
bool TakeInvalidFlags(int threads) {
  bool raised = false;
#pragma omp parallel num_threads(threads) reduction(|| : raised)
  {
    raised = std::fetestexcept(FE_INVALID) != 0;
    if (raised) std::feclearexcept(FE_INVALID);
  }
  return raised;
}

std::optional<Activation> ActivationLeftOver(const HostEpilogue& epilogue) {
  if (epilogue.other_activation != nullptr) return *epilogue.other_activation;
  if (epilogue.ceiling < INFINITY) return Activation(activations::Relu6{});
  if (epilogue.relu && !kReluFlagsNan) return Activation(*epilogue.relu);
  return std::nullopt;
}

class OnednnMethod final : public Method {
  bool ScalesFilters() const override { return false; }

  bool Suits(const ConvolutionGeometry& geometry, ConvolutionPass /*pass*/) const override {
    return IsOrdinary(geometry);
  }

  bool RunForward(const ConvolutionGeometry& geometry, const float* x, const Filters& filters,
                  const HostEpilogue& epilogue, float* y, Workspace& workspace) override {
    return Guarded(geometry, [&](Problem problem) {
      problem.has_bias = epilogue.bias != nullptr;
      problem.has_residual = epilogue.residual != nullptr;
      if (epilogue.relu && kReluFlagsNan) problem.negative_slope = epilogue.relu->negative_slope;
      if (!forward_.Prepare(problem, ChooseForward)) return false;
      const Operands& o = forward_.operands();
      std::unordered_map<int, dnnl::memory> arguments{
          {DNNL_ARG_SRC, Wrap(o.x, x)}, {DNNL_ARG_WEIGHTS, Arranged(filters, forward_)}, {DNNL_ARG_DST, Wrap(o.y, y)}};
      if (problem.has_bias) arguments[DNNL_ARG_BIAS] = Wrap({{geometry.out_channels}, kFloat, Tag::a}, epilogue.bias);
      if (problem.has_residual)
        arguments[DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1] = Wrap(o.y, epilogue.residual);
      const bool hides_nan = problem.negative_slope == 0;
      if (hides_nan) TakeInvalidFlags(problem.threads);
      forward_.Run(stream_, std::move(arguments), workspace);
      if (const std::optional<Activation> rest = ActivationLeftOver(epilogue)) {
        ParallelRanges(
            geometry.batch * geometry.out_channels * geometry.out_area(), 1,
            [&](std::int64_t begin, std::int64_t end) { HostEpilogue::Activate(*rest, y + begin, end - begin); });
      }
      return !hides_nan || !TakeInvalidFlags(problem.threads);
    });
  }

  bool RunBackwardData(const ConvolutionGeometry& geometry, const float* dy, const Filters& filters, float* dx,
                       Workspace& workspace) override {
    return Guarded(geometry, [&](const Problem& problem) {
      if (!data_.Prepare(problem, ChooseBackward<dnnl::convolution_backward_data>)) return false;
      const Operands& o = data_.operands();
      data_.Run(stream_,
                {{DNNL_ARG_DIFF_DST, Wrap(o.y, dy)},
                 {DNNL_ARG_WEIGHTS, Arranged(filters, data_)},
                 {DNNL_ARG_DIFF_SRC, Wrap(o.x, dx)}},
                workspace);
      return true;
    });
  }

  bool RunBackwardFilter(const ConvolutionGeometry& geometry, const float* x, const float* dy, float* dw,
                         Workspace& workspace) override {
    return Guarded(geometry, [&](const Problem& problem) {
      if (!filter_.Prepare(problem, ChooseBackward<dnnl::convolution_backward_weights>)) return false;
      const Operands& o = filter_.operands();
      const auto bytes = static_cast<std::int64_t>(filter_.weights().get_size());
      dnnl::memory fresh = Wrap(filter_.weights(), workspace.Temporary<std::byte>(Device::kCpu, bytes));
      filter_.Run(stream_,
                  {{DNNL_ARG_SRC, Wrap(o.x, x)}, {DNNL_ARG_DIFF_DST, Wrap(o.y, dy)}, {DNNL_ARG_DIFF_WEIGHTS, fresh}},
                  workspace);

      dnnl::post_ops steps;
      steps.append_sum();
      dnnl::primitive_attr adding;
      adding.set_post_ops(steps);
      dnnl::memory sum = Wrap(o.plain_weights, dw);
      dnnl::reorder(fresh, sum, adding).execute(stream_, fresh, sum);
      return true;
    });
  }

  template <class Work>
  bool Guarded(const ConvolutionGeometry& geometry, const Work& work) {
    const LibraryThreads threads(Multiplications(geometry));
    try {
      if (!stream_) stream_ = dnnl::stream(Engine());
      return work(Problem{geometry, threads.count()});
    } catch (const dnnl::error& error) {
      throw Error(Text("oneDNN ", error.what()));
    }
  }

  dnnl::memory Arranged(const Filters& filters, const Pass& pass) {
    const bool is_current = filters.version == version_ && pass.weights() == arrangement_;
    if (!is_current) weights_.Resize(static_cast<std::int64_t>(pass.weights().get_size()));
    dnnl::memory arranged = Wrap(pass.weights(), weights_.Overwrite(Device::kCpu));
    if (is_current) return arranged;
    version_ = 0;
    dnnl::memory plain = Wrap(pass.operands().plain_weights, filters.values);
    dnnl::reorder(plain, arranged).execute(stream_, plain, arranged);
    version_ = filters.version;
    arrangement_ = pass.weights();
    return arranged;
  }

  dnnl::stream stream_;  // It is made at first use, so that a net on the GPU never starts oneDNN.
  Pass forward_;
  Pass data_;
  Pass filter_;
  Array<std::byte> weights_;
  Description arrangement_;
  std::uint64_t version_ = 0;
};

}  // namespace

}  // namespace framework::cpu

namespace framework {

std::unique_ptr<ConvolutionMethod> MakeOnednnMethod() { return std::make_unique<cpu::OnednnMethod>(); }

}  // namespace framework

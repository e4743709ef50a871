#include "framework/compute/convolution/method.hpp"

#include <array>
#include <span>

#include "framework/error.hpp"

namespace framework {

std::string KeyOf(const ConvolutionProblem& problem, ConvolutionPass pass) {
  constexpr std::array kPasses{"forward", "data", "filter"};
  const ConvolutionGeometry& g = problem.geometry;
  const Format format = problem.y_format;
  const bool is_tf32 = format.type == DataType::kFloat && problem.tensor_cores;
  std::string key = Text(kPasses.at(static_cast<std::size_t>(pass)), ' ', is_tf32 ? "tf32" : ToString(format.type),
                         format.layout == Layout::kPlain ? " nchw " : " nhwc ", g.batch, ' ', g.in_channels, '>',
                         g.out_channels, '/', g.groups);
  for (const ConvolutionGeometry::Axis& axis : std::span(g.axis, g.num_axes)) {
    key += Text(' ', axis.in, 'k', axis.kernel, 's', axis.stride, 'p', axis.pad, 'd', axis.dilation);
  }
  return key;
}

}  // namespace framework

#include "framework/layers/filler.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "framework/compute/copy.hpp"
#include "framework/core/buffer.hpp"
#include "framework/error.hpp"
#include "framework/kit/launch.hpp"
#include "framework/layers/filler_kernels.hpp"

namespace framework {
namespace {

// Returns the fan-in, the fan-out or their mean, as variance_norm says (Glorot and Bengio, 2010; He et al., 2015).
float Fan(const caffe::FillerParameter& filler, const Blob& blob) {
  const auto count = static_cast<float>(blob.count());
  const float fan_in = count / static_cast<float>(blob.num());
  const float fan_out = count / static_cast<float>(blob.channels());
  if (filler.variance_norm() == caffe::FillerParameter::FAN_IN) return fan_in;
  return filler.variance_norm() == caffe::FillerParameter::FAN_OUT ? fan_out : (fan_in + fan_out) / 2;
}

}  // namespace

void CheckFiller(const caffe::FillerParameter& filler, const Shape& shape) {
  static const std::vector<std::string> kTypes{"constant", "uniform",  "gaussian",         "xavier",
                                               "msra",     "bilinear", "positive_unitball"};
  const std::string& type = filler.type();
  if (std::ranges::find(kTypes, type) == kTypes.end()) {
    const std::string guess = DidYouMean(type, kTypes);
    throw Error(
        Text("unknown filler type \"", type, '"',
             guess.empty() ? "; use constant, uniform, gaussian, xavier, msra, bilinear or positive_unitball" : guess));
  }
  if (filler.sparse() < -1 || (filler.sparse() != -1 && type != "gaussian")) {
    throw Error(Text("a ", type, " filler has sparse: ", filler.sparse(), "; only gaussian takes it, as 0 or more"));
  }
  if (type == "uniform" && !(filler.min() <= filler.max())) {
    throw Error(Text("a uniform filler has min: ", filler.min(), " above max: ", filler.max(), "; swap them"));
  }
  if (type == "gaussian" && !(filler.std() >= 0)) {
    throw Error(Text("a gaussian filler has std: ", filler.std(), "; use 0 or more"));
  }
  if (type == "bilinear" && (shape.size() != 4 || shape[2] != shape[3])) {
    throw Error(Text("a bilinear filler needs square two-dimensional kernels, but the blob is ", ToString(shape)));
  }
}

void Fill(Device device, const caffe::FillerParameter& filler, std::uint64_t seed, std::uint64_t stream, Blob& blob) {
  CheckFiller(filler, blob.shape());
  const std::string& type = filler.type();
  const std::int64_t count = blob.count();
  if (count == 0) return;
  if (type == "constant") {
    Fill(device, *blob.data_buffer(), filler.value());
    return;
  }

  auto* out = static_cast<float*>(blob.data_buffer()->Overwrite(device));
  const auto draw = [&](bool normal, float offset, float spread, float density = 1) {
    Launch(device, Indices{CeilDiv<std::int64_t>(count, 4), 64},
           RandomFill{out, count, seed, stream, normal, offset, spread, density});
  };
  if (type == "uniform") {
    draw(false, filler.min(), filler.max() - filler.min());
  } else if (type == "gaussian") {
    const float density =
        filler.sparse() < 0 ? 1 : static_cast<float>(filler.sparse()) / static_cast<float>(blob.num());
    draw(true, filler.mean(), filler.std(), density);
  } else if (type == "xavier") {
    const float bound = std::sqrt(3 / Fan(filler, blob));
    draw(false, -bound, 2 * bound);
  } else if (type == "msra") {
    draw(true, 0, std::sqrt(2 / Fan(filler, blob)));
  } else if (type == "positive_unitball") {
    draw(false, 1, -1);  // The values lie in (0, 1], so that no sum is zero.
    Launch(device, Lines{{.outer = blob.num(), .channels = count / blob.num()}}, NormalizeSum{out});
  } else {
    Launch(device, Indices{count}, BilinearFill{out, blob.width()});
  }
}

caffe::FillerParameter ConstantFiller(float value) {
  caffe::FillerParameter filler;
  filler.set_value(value);
  return filler;
}

}  // namespace framework

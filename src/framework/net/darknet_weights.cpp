#include "framework/net/darknet_weights.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <span>
#include <utility>

#include "framework/io/darknet/weights_file.hpp"
#include "framework/layers/darknet/conv_lstm_bank.hpp"
#include "framework/layers/darknet/conv_lstm_kernels.hpp"
#include "framework/layers/darknet/image_counter.hpp"

namespace framework::darknet {
namespace {

constexpr char kCounter[] = "ImageCounter";

// Values that lie together both in a parameter and in the file.
struct Run {
  Blob* blob;
  std::int64_t first;
  std::int64_t count;
  Blob* divisor = nullptr;  // For BatchNorm's sums, its third statistic.
};

// What one section of a cfg has become.
struct Stretch {
  std::vector<const Layer*> layers;
  std::vector<Run> runs;

  void Add(const Layer& layer, int index, Blob* divisor = nullptr) {
    Blob* blob = layer.blobs()[index].get();
    runs.push_back({blob, 0, blob->count(), divisor});
  }
  std::int64_t count() const {
    std::int64_t sum = 0;
    for (const Run& run : runs) sum += run.count;
    return sum;
  }
};

[[noreturn]] void FailForLayer(const Layer& layer) {
  layer.Fail("Darknet's weights have no place for its parameters; use a .caffemodel with this net");
}

// The first of `layers`, with those that normalize it.
Stretch OfProduct(std::span<const Layer* const> layers) {
  const Layer& product = *layers[0];
  const bool is_convolution = product.type() == "Convolution";
  if (!is_convolution && (product.type() != "InnerProduct" || product.param().inner_product_param().transpose())) {
    FailForLayer(product);
  }
  Stretch stretch{.layers = {&product}};
  if (product.blobs().size() == 2) {
    stretch.Add(product, 1);
    stretch.Add(product, 0);
    return stretch;
  }
  if (layers.size() < 3 || layers[1]->type() != "BatchNorm" || layers[2]->type() != "Scale" ||
      layers[2]->blobs().size() != 2) {
    FailForLayer(product);
  }
  const Layer& norm = *stretch.layers.emplace_back(layers[1]);
  const Layer& scale = *stretch.layers.emplace_back(layers[2]);
  stretch.Add(scale, 1);
  if (!is_convolution) stretch.Add(product, 0);
  stretch.Add(scale, 0);
  for (const int statistic : {0, 1}) stretch.Add(norm, statistic, norm.blobs()[2].get());
  if (is_convolution) stretch.Add(product, 0);
  return stretch;
}

// The file has a whole convolution for each gate, where the layer has banks of them.
Stretch OfConvLstm(const Layer& layer) {
  namespace lstm = conv_lstm;
  const caffe::ConvLSTMParameter& fields = layer.param().conv_lstm_param();
  const std::int64_t per_group = fields.num_output() / fields.group();
  Stretch stretch{.layers = {&layer}};
  const auto add_convolution = [&](int bank, int gate) {
    for (const int parameter : {lstm::kBias, lstm::kScale, lstm::kMean, lstm::kVariance, lstm::kKernel}) {
      if (parameter >= lstm::ParametersPerBank(fields)) continue;
      Blob* blob = layer.blobs()[bank * lstm::ParametersPerBank(fields) + parameter].get();
      for (std::int64_t output = 0; output < fields.num_output(); output += per_group) {
        const std::int64_t channel = lstm::ChannelInBank(bank, gate, output, per_group);
        stretch.runs.push_back({blob, channel * blob->count(1), per_group * blob->count(1)});
      }
    }
  };
  for (const int bank : {lstm::kFromOldCell, lstm::kFromNewCell, lstm::kFromHidden, lstm::kFromInput}) {
    if (bank >= lstm::kFromOldCell && !fields.peephole()) continue;
    const lstm::GateRange gates = lstm::GatesOf(bank);
    for (int i = 0; i < gates.count; ++i) add_convolution(bank, gates.first + i);
  }
  return stretch;
}

std::vector<Stretch> StretchesOf(const Net& net) {
  std::vector<const Layer*> layers;
  for (const auto& layer : net.layers()) {
    if (!layer->blobs().empty() && layer->type() != kCounter) layers.push_back(layer.get());
  }
  std::vector<Stretch> stretches;
  for (std::span<const Layer* const> rest = layers; !rest.empty();
       rest = rest.subspan(stretches.back().layers.size())) {
    stretches.push_back(rest[0]->type() == "ConvLSTM" ? OfConvLstm(*rest[0]) : OfProduct(rest));
  }
  return stretches;
}

Blob* CountOf(const Net& net) {
  const auto found = std::ranges::find(net.layers(), kCounter, [](const auto& layer) { return layer->type(); });
  return found == net.layers().end() ? nullptr : (*found)->blobs()[0].get();
}

}  // namespace

WeightsReport LoadWeights(const Net& net, const std::filesystem::path& file) {
  const WeightsFile stored = ReadWeightsFile(file);
  const std::vector<Stretch> stretches = StretchesOf(net);
  WeightsReport report;
  std::vector<Run> runs;
  std::int64_t left = std::ssize(stored.values);
  for (const Stretch& stretch : stretches) {
    const bool has_ended = left == 0 && stored.spare_bytes == 0;
    for (const Layer* layer : stretch.layers) (has_ended ? report.left_alone : report.loaded).push_back(layer->name());
    if (has_ended) continue;
    if (left < stretch.count()) {
      stretch.layers[0]->Fail("it needs ", stretch.count(), " values, and ", file, " ends after ", left,
                              " of them; that file is cut short, or belongs to a net with other filters or classes");
    }
    left -= stretch.count();
    runs.insert(runs.end(), stretch.runs.begin(), stretch.runs.end());
  }
  LOG_IF(WARNING, left > 0) << file.string() << " has " << left << " values more than the net takes. Unless the net is "
                            << "the first part of the one that they were trained in, the two do not belong together";

  const float* next = stored.values.data();
  for (const Run& run : runs) {
    std::copy_n(std::exchange(next, next + run.count), run.count, run.blob->mutable_cpu_data() + run.first);
    if (run.divisor != nullptr) *run.divisor->mutable_cpu_data() = 1;
  }
  SetImagesSeen(net, stored.seen);
  return report;
}

void SaveWeights(const Net& net, const std::filesystem::path& file) {
  WeightsFile stored{.seen = ImagesSeen(net)};
  for (const Stretch& stretch : StretchesOf(net)) {
    for (const Run& run : stretch.runs) {
      const float divisor = run.divisor != nullptr ? *run.divisor->cpu_data() : 1;
      for (const float value : run.blob->values().subspan(run.first, run.count)) {
        stored.values.push_back(divisor == 0 ? 0 : value / divisor);
      }
    }
  }
  WriteWeightsFile(file, stored);
}

std::uint64_t ImagesSeen(const Net& net) {
  const Blob* count = CountOf(net);
  return count != nullptr ? ReadCount(count->cpu_data()) : 0;
}

void SetImagesSeen(const Net& net, std::uint64_t count) {
  if (Blob* digits = CountOf(net)) WriteCount(count, digits->mutable_cpu_data());
}

}  // namespace framework::darknet

#include "framework/families/darknet/weights.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>
#include <span>
#include <utility>

#include "framework/families/darknet/layers/conv_lstm_bank.hpp"
#include "framework/families/darknet/layers/conv_lstm_kernels.hpp"
#include "framework/families/darknet/layers/image_counter.hpp"
#include "framework/families/darknet/weights_file.hpp"

namespace framework::darknet {
namespace {

constexpr char kCounter[] = "ImageCounter";

// A run of values that are contiguous both in a parameter and in the file.
struct WeightRange {
  Blob* blob;
  std::int64_t first;
  std::int64_t count;
  Blob* divisor = nullptr;  // BatchNorm stores sums, which are divided by its third blob.
};

// The layers that one section of a cfg translates to, and their values in the order of the file.
struct SectionWeights {
  std::vector<const Layer*> layers;
  std::vector<WeightRange> ranges;

  void Add(const Layer& layer, int index, Blob* divisor = nullptr) {
    Blob* blob = layer.blobs()[index].get();
    ranges.push_back({blob, 0, blob->count(), divisor});
  }
  std::int64_t count() const {
    std::int64_t sum = 0;
    for (const WeightRange& range : ranges) sum += range.count;
    return sum;
  }
};

[[noreturn]] void FailForLayer(const Layer& layer) {
  layer.Fail("Darknet's weights have no place for its parameters; use a .caffemodel with this net");
}

// Describes the Convolution or InnerProduct at the front of `layers`, with its BatchNorm and Scale if it has no bias.
SectionWeights SectionOfLinearLayer(std::span<const Layer* const> layers) {
  const Layer& linear = *layers[0];
  const bool is_convolution = linear.type() == "Convolution";
  if (!is_convolution && (linear.type() != "InnerProduct" || linear.param().inner_product_param().transpose())) {
    FailForLayer(linear);
  }
  SectionWeights section{.layers = {&linear}};
  if (linear.blobs().size() == 2) {
    section.Add(linear, 1);
    section.Add(linear, 0);
    return section;
  }
  if (layers.size() < 3 || layers[1]->type() != "BatchNorm" || layers[2]->type() != "Scale" ||
      layers[2]->blobs().size() != 2) {
    FailForLayer(linear);
  }
  const Layer& norm = *section.layers.emplace_back(layers[1]);
  const Layer& scale = *section.layers.emplace_back(layers[2]);
  section.Add(scale, 1);
  if (!is_convolution) section.Add(linear, 0);
  section.Add(scale, 0);
  for (const int statistic : {0, 1}) section.Add(norm, statistic, norm.blobs()[2].get());
  if (is_convolution) section.Add(linear, 0);
  return section;
}

// The file has a whole convolution for each gate, where the layer has banks of them.
SectionWeights SectionOfConvLstm(const Layer& layer) {
  namespace lstm = conv_lstm;
  const caffe::ConvLSTMParameter& fields = layer.param().conv_lstm_param();
  const std::int64_t per_group = fields.num_output() / fields.group();
  SectionWeights section{.layers = {&layer}};
  const auto add_convolution = [&](int bank, int gate) {
    for (const int parameter : {lstm::kBias, lstm::kScale, lstm::kMean, lstm::kVariance, lstm::kKernel}) {
      if (parameter >= lstm::ParametersPerBank(fields)) continue;
      Blob* blob = layer.blobs()[bank * lstm::ParametersPerBank(fields) + parameter].get();
      for (std::int64_t output = 0; output < fields.num_output(); output += per_group) {
        const std::int64_t channel = lstm::ChannelInBank(bank, gate, output, per_group);
        section.ranges.push_back({blob, channel * blob->count(1), per_group * blob->count(1)});
      }
    }
  };
  for (const int bank : {lstm::kFromOldCell, lstm::kFromNewCell, lstm::kFromHidden, lstm::kFromInput}) {
    if (bank >= lstm::kFromOldCell && !fields.peephole()) continue;
    const lstm::GateRange gates = lstm::GatesOf(bank);
    for (int i = 0; i < gates.count; ++i) add_convolution(bank, gates.first + i);
  }
  return section;
}

std::vector<SectionWeights> SectionsOf(const Net& net) {
  std::vector<const Layer*> layers;
  for (const auto& layer : net.layers()) {
    if (!layer->blobs().empty() && layer->type() != kCounter) layers.push_back(layer.get());
  }
  std::vector<SectionWeights> sections;
  for (std::span<const Layer* const> rest = layers; !rest.empty(); rest = rest.subspan(sections.back().layers.size())) {
    sections.push_back(rest[0]->type() == "ConvLSTM" ? SectionOfConvLstm(*rest[0]) : SectionOfLinearLayer(rest));
  }
  return sections;
}

Blob* CountOf(const Net& net) {
  const auto found = std::ranges::find(net.layers(), kCounter, [](const auto& layer) { return layer->type(); });
  return found == net.layers().end() ? nullptr : (*found)->blobs()[0].get();
}

WeightsReport Load(const Net& net, const WeightsFile& stored, const std::filesystem::path& file) {
  const std::vector<SectionWeights> sections = SectionsOf(net);
  WeightsReport report;
  std::vector<WeightRange> ranges;
  std::int64_t left = std::ssize(stored.values);
  for (const SectionWeights& section : sections) {
    const bool has_ended = left == 0 && stored.spare_bytes == 0;
    for (const Layer* layer : section.layers) (has_ended ? report.left_alone : report.loaded).push_back(layer->name());
    if (has_ended) continue;
    if (left < section.count()) {
      section.layers[0]->Fail("it needs ", section.count(), " values, and ", file, " ends after ", left,
                              " of them; that file is cut short, or belongs to a net with other filters or classes");
    }
    left -= section.count();
    ranges.insert(ranges.end(), section.ranges.begin(), section.ranges.end());
  }
  report.surplus_values = left;
  LOG_IF(WARNING, left > 0) << file.string() << " has " << left << " values more than the net takes. Unless the net is "
                            << "the first part of the one that they were trained in, the two do not belong together";

  const float* next = stored.values.data();
  for (const WeightRange& range : ranges) {
    std::copy_n(std::exchange(next, next + range.count), range.count, range.blob->mutable_cpu_data() + range.first);
    if (range.divisor != nullptr) *range.divisor->mutable_cpu_data() = 1;
  }
  SetImagesSeen(net, stored.seen);
  return report;
}

}  // namespace

WeightsReport LoadWeights(const Net& net, const std::filesystem::path& file) {
  return Load(net, ReadWeightsFile(file), file);
}

bool LoadBackboneOfLargerNet(const Net& net, const std::filesystem::path& file) {
  if (!IsWeightsFile(file)) return false;
  WeightsFile stored = ReadWeightsFile(file);
  const auto is_head = [](const auto& layer) { return layer->type() == "Yolo" || layer->type() == "Region"; };
  std::set<const Layer*> before_head;
  for (const auto& layer : net.layers() | std::views::take_while(std::not_fn(is_head))) before_head.insert(layer.get());
  std::int64_t total = 0;
  std::int64_t backbone = 0;  // It ends before the section that feeds the first head.
  for (const SectionWeights& section : SectionsOf(net)) {
    if (before_head.contains(section.layers[0])) backbone = total;
    total += section.count();
  }
  if (std::ssize(stored.values) <= total) return false;
  stored.values.resize(backbone);
  stored.spare_bytes = 0;
  const WeightsReport report = Load(net, stored, file);
  LOG(INFO) << file.string() << " is of a net with larger heads, so only the " << report.loaded.size()
            << " layers before the first head start from it";
  return true;
}

void SaveWeights(const Net& net, const std::filesystem::path& file) {
  WeightsFile stored{.seen = ImagesSeen(net)};
  for (const SectionWeights& section : SectionsOf(net)) {
    for (const WeightRange& range : section.ranges) {
      const float divisor = range.divisor != nullptr ? *range.divisor->cpu_data() : 1;
      for (const float value : range.blob->values().subspan(range.first, range.count)) {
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

#include "framework/families/darknet/weights_layout.hpp"

#include <span>

#include "framework/families/darknet/layers/bank.hpp"
#include "framework/families/darknet/layers/conv_lstm_kernels.hpp"

namespace framework::darknet {
namespace {

// Takes the layers of one section from the front of a list.
class SectionReader {
 public:
  SectionReader(std::span<const Layer* const> layers, const LayoutOptions& options)
      : layers_(layers), options_(options), first_(*layers[0]), section_{.layers = {&first_}} {}

  SectionWeights Read() && {
    const std::string& type = first_.type();
    if (type == "Convolution" || (type == "InnerProduct" && !first_.param().inner_product_param().transpose())) {
      ReadLinear();
    } else if (type == "BatchNorm") {
      const Layer& scale = Take("Scale", 2);
      Add(scale, 1);
      AddNormalization(first_, scale);
    } else if (type == "LocalProduct") {
      Add(Take("Bias", 1), 0);
      Add(first_, 0);
    } else if (type == "Parameter") {
      Add(first_, 0);
    } else if (type == "ConvLSTM") {
      ReadConvLstm();
    } else if (type == "CRNN") {
      const bool normalizes = first_.param().crnn_param().batch_normalize();
      for (int bank = 0; bank < 3; ++bank) {
        for (const int parameter : ParametersInFile(normalizes))
          Add(first_, bank * ParametersPerBank(normalizes) + parameter);
      }
    } else {
      Fail();
    }
    section_.is_skipped = options_.for_loading && storage().dontload();
    if (section_.is_skipped) section_.ranges.clear();
    return std::move(section_);
  }

 private:
  [[noreturn]] void Fail() const {
    first_.Fail("Darknet's weights have no place for its parameters; use a .caffemodel with this net");
  }

  const caffe::DarknetStorage& storage() const { return first_.param().darknet_storage(); }
  bool skips_scales() const { return options_.for_loading && storage().dontloadscales(); }

  const Layer& Take(const char* type, std::size_t parameters) {
    const std::size_t next = section_.layers.size();
    if (next == layers_.size() || layers_[next]->type() != type || layers_[next]->blobs().size() != parameters) Fail();
    return *section_.layers.emplace_back(layers_[next]);
  }

  WeightRange& Add(const Layer& layer, int index) {
    Blob* blob = layer.blobs()[index].get();
    return section_.ranges.emplace_back(blob, 0, blob->count());
  }

  void AddNormalization(const Layer& norm, const Layer& scale) {
    if (skips_scales()) return;
    Add(scale, 0);
    for (const int statistic : {0, 1}) Add(norm, statistic).divisor = norm.blobs()[2].get();
  }

  // A Convolution or InnerProduct without a bias comes with a BatchNorm and a Scale.
  void ReadLinear() {
    const bool is_convolution = first_.type() == "Convolution";
    const auto add_weights = [&] {
      Add(first_, 0).is_transposed = is_convolution ? storage().flipped() : options_.transposes_matrices;
    };
    if (first_.blobs().size() == 2) {
      Add(first_, 1);
      return add_weights();
    }
    const Layer& norm = Take("BatchNorm", 3);
    const Layer& scale = Take("Scale", 2);
    Add(scale, 1);
    if (!is_convolution) add_weights();
    AddNormalization(norm, scale);
    if (is_convolution) add_weights();
  }

  std::vector<int> ParametersInFile(bool normalizes) const {
    if (normalizes && !skips_scales()) return {kBias, kScale, kMean, kVariance, kKernel};
    return {kBias, kKernel};
  }

  // The file has a whole convolution for each gate, where the layer has banks of them.
  void ReadConvLstm() {
    namespace lstm = conv_lstm;
    const caffe::ConvLSTMParameter& fields = first_.param().conv_lstm_param();
    const std::int64_t per_group = fields.num_output() / fields.group();
    const auto add_convolution = [&](int bank, int gate) {
      for (const int parameter : ParametersInFile(fields.batch_normalize())) {
        Blob* blob = first_.blobs()[bank * ParametersPerBank(fields.batch_normalize()) + parameter].get();
        for (std::int64_t output = 0; output < fields.num_output(); output += per_group) {
          const std::int64_t channel = lstm::ChannelInBank(bank, gate, output, per_group);
          section_.ranges.push_back({blob, channel * blob->count(1), per_group * blob->count(1)});
        }
      }
    };
    for (const int bank : {lstm::kFromOldCell, lstm::kFromNewCell, lstm::kFromHidden, lstm::kFromInput}) {
      if (bank >= lstm::kFromOldCell && !fields.peephole()) continue;
      const lstm::GateRange gates = lstm::GatesOf(bank);
      for (int i = 0; i < gates.count; ++i) add_convolution(bank, gates.first + i);
    }
  }

  std::span<const Layer* const> layers_;
  LayoutOptions options_;
  const Layer& first_;
  SectionWeights section_;
};

}  // namespace

std::int64_t SectionWeights::count() const {
  std::int64_t sum = 0;
  for (const WeightRange& range : ranges) sum += range.count;
  return sum;
}

std::vector<SectionWeights> SectionsOf(const Net& net, const LayoutOptions& options) {
  std::vector<const Layer*> layers;
  std::vector<bool> is_owner;
  for (int id = 0; id < std::ssize(net.layers()); ++id) {
    const Layer& layer = *net.layers()[id];
    if (layer.blobs().empty() || layer.type() == "ImageCounter") continue;
    layers.push_back(&layer);
    is_owner.push_back(net.parameter_owner({id, 0}).layer == id);
  }
  std::vector<SectionWeights> sections;
  for (std::size_t first = 0; first < layers.size(); first += sections.back().layers.size()) {
    sections.push_back(SectionReader(std::span(layers).subspan(first), options).Read());
    if (!is_owner[first]) sections.back().ranges.clear();
  }
  return sections;
}

}  // namespace framework::darknet

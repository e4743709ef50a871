#include "framework/net/named_weights.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "framework/core/units.hpp"
#include "framework/io/weights.hpp"
#include "framework/layers/stored_forms.hpp"
#include "framework/net/internals.hpp"

namespace framework {
namespace {

// Reads and checks everything that a file has for a net, without changing the net.
class Loader {
 public:
  Loader(const Net& net, std::filesystem::path file) : net_(net), file_(std::move(file)), units_(net.layers()) {
    for (int i = 0; i < std::ssize(net.layers()); ++i) {
      Namesakes& namesakes = by_name_[layer(i).name()];
      if (!layer(i).blobs().empty()) namesakes.with_parameters.push_back(i);
      namesakes.any = i;
    }
    std::vector<StoredLayer> stored_layers = ReadWeights(file_);
    report_.transform = FindImageTransform(stored_layers);
    for (StoredLayer& stored : stored_layers) Take(std::move(stored));
    for (int i = 0; i < std::ssize(net.layers()); ++i) Account(i);
    if (report_.loaded.empty() && !report_.left_alone.empty()) FailForNoMatch();
  }

  WeightsReport Apply() && {
    for (const auto& [blob, values] : copies_) std::ranges::copy(values, blob->data_buffer()->OverwritePlain());
    return std::move(report_);
  }

 private:
  // Names need not be unique. Layers that have the same one are matched in order.
  struct Namesakes {
    std::vector<int> with_parameters;
    int any = 0;
    std::size_t matched = 0;
    bool in_file = false;
  };

  const Layer& layer(int index) const { return *net_.layers()[index]; }

  std::pair<int, int> Owner(int layer_index, int index) const {
    const Net::ParameterId owner = net_.parameter_owner({layer_index, index});
    return {owner.layer, owner.index};
  }

  void Take(StoredLayer stored) {
    const auto found = by_name_.find(stored.name);
    if (found == by_name_.end()) {
      if (!stored.blobs.empty()) report_.ignored.push_back(stored.name);
      return;
    }
    Namesakes& namesakes = found->second;
    namesakes.in_file = true;
    const std::vector<int>& candidates = namesakes.with_parameters;
    if (!candidates.empty()) {
      AdaptToLayer(layer(candidates[std::min(namesakes.matched, candidates.size() - 1)]), file_, stored);
    }
    if (stored.blobs.empty()) return;
    const int index =
        candidates.empty() ? namesakes.any : candidates[std::min(namesakes.matched++, candidates.size() - 1)];
    const int highest = stored.blobs.rbegin()->first;
    if (highest >= std::ssize(layer(index).blobs())) FailForCount(index, highest + 1);
    stored_counts_[index] = stored.blobs.size();
    for (const auto& [i, blob] : stored.blobs) Take(blob, index, i);
  }

  void Take(const StoredBlob& stored, int layer_index, int index) {
    const Layer& target = layer(layer_index);
    Blob& blob = *target.blobs()[index];
    if (!stored.shape.Matches(blob.shape())) {
      target.Fail("parameter ", index, " has the shape ", ToString(blob.shape()), ", but ", ToString(stored.shape.axes),
                  " in ", file_, "; use the net that these weights belong to, or rename the layer to train it afresh");
    }
    std::vector<float> values(blob.count());
    try {
      stored.read(values);
    } catch (const Error& error) {
      target.Fail("parameter ", index, " cannot be read from ", file_, ": ", error.message());
    }
    units_.FromFile(blob, values);
    copies_.emplace_back(&blob, std::move(values));
    filled_.insert(Owner(layer_index, index));
  }

  // A shared parameter counts for all its users, whichever of them the file has it for.
  void Account(int index) {
    const auto count = static_cast<int>(layer(index).blobs().size());
    if (count == 0) return;
    const Namesakes& namesakes = by_name_.at(layer(index).name());
    const bool in_file = stored_counts_.contains(index) || (namesakes.in_file && namesakes.matched == 0);
    bool complete = true;
    for (int i = 0; i < count; ++i) {
      if (filled_.contains(Owner(index, i))) continue;
      if (in_file && Owner(index, i) == std::pair(index, i)) FailForCount(index, stored_counts_[index]);
      complete = false;
    }
    (complete || stored_counts_.contains(index) ? report_.loaded : report_.left_alone).push_back(layer(index).name());
  }

  [[noreturn]] void FailForCount(int index, std::size_t stored) const {
    layer(index).Fail("has ", Plural(std::ssize(layer(index).blobs()), "parameter blob"), ", but ", stored, " in ",
                      file_, "; check settings such as bias_term, or rename the layer to train it afresh");
  }

  [[noreturn]] void FailForNoMatch() const {
    const Origin origin(file_.string());
    if (report_.ignored.empty()) throw Error(origin, "holds no weights; check that it is a whole .caffemodel");
    throw Error(origin, Text("matches no layer of the net: it has weights for ", Enumerate(report_.ignored),
                             ", and the net needs them for ", Enumerate(report_.left_alone),
                             "; layers are matched by name, so check that the two belong together"));
  }

  const Net& net_;
  std::filesystem::path file_;
  StoredUnits units_;
  std::unordered_map<std::string, Namesakes> by_name_;
  std::unordered_map<int, std::size_t> stored_counts_;  // The file's number of blobs, for each layer that it has.
  std::set<std::pair<int, int>> filled_;                // The owners of the parameters that the file fills.
  std::vector<std::pair<Blob*, std::vector<float>>> copies_;
  WeightsReport report_;
};

std::vector<LayerToSave> LayersToSave(const Net& net, StoredUnits& units) {
  std::vector<LayerToSave> saved(net.layers().size());
  for (int i = 0; i < std::ssize(saved); ++i) {
    const Layer& source = *net.layers()[i];
    saved[i].param = &source.param();
    for (int j = 0; j < std::ssize(source.blobs()); ++j) {
      saved[i].parameters.push_back(
          {units.ForFile(source.blobs()[j].get()), net.parameter_owner({i, j}) == Net::ParameterId{i, j}});
    }
  }
  AttachTransforms(saved, GraphOf(net).recorded_transform);
  return saved;
}

}  // namespace

WeightsReport LoadWeightsByName(const Net& net, const std::filesystem::path& file) { return Loader(net, file).Apply(); }

void SaveCaffemodel(const Net& net, const std::filesystem::path& file, bool with_diffs) {
  StoredUnits units(net.layers());
  WriteCaffemodel(file, net.name(), LayersToSave(net, units), with_diffs);
}

void SaveHdf5Weights(const Net& net, const std::filesystem::path& file, bool with_diffs) {
  StoredUnits units(net.layers());
  WriteHdf5Weights(file, LayersToSave(net, units), with_diffs);
}

}  // namespace framework

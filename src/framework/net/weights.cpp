// Loading a net's parameters from a weights file, by layer name, and saving them.
#include "framework/io/weights.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "framework/families/darknet/weights.hpp"
#include "framework/families/darknet/weights_file.hpp"
#include "framework/net.hpp"

namespace framework {
namespace {

// "a", "b", "c" and 7 more.
std::string Enumerate(const std::vector<std::string>& names) {
  constexpr std::size_t kMostListed = 10;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), kMostListed); ++i) {
    text += Text(i == 0 ? "" : ", ", '"', names[i], '"');
  }
  return names.size() > kMostListed ? Text(text, " and ", names.size() - kMostListed, " more") : text;
}

std::string CountOf(std::size_t count, std::string_view noun) { return Text(count, ' ', noun, count == 1 ? "" : "s"); }

// Reads and checks everything that a file has for a net, without changing the net.
class Loader {
 public:
  Loader(const Net& net, std::filesystem::path file) : net_(net), file_(std::move(file)) {
    for (int i = 0; i < std::ssize(net.layers()); ++i) {
      Namesakes& namesakes = by_name_[layer(i).name()];
      if (!layer(i).blobs().empty()) namesakes.with_parameters.push_back(i);
      namesakes.any = i;
    }
    for (StoredLayer& stored : ReadWeights(file_)) Take(std::move(stored));
    for (int i = 0; i < std::ssize(net.layers()); ++i) Account(i);
    if (report_.loaded.empty() && !report_.left_alone.empty()) FailForNoMatch();
  }

  WeightsReport Apply() && {
    for (const auto& [blob, values] : copies_) std::ranges::copy(values, blob->mutable_cpu_data());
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
    if (stored.blobs.empty()) return;
    const std::vector<int>& candidates = namesakes.with_parameters;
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
    layer(index).Fail("has ", CountOf(layer(index).blobs().size(), "parameter blob"), ", but ", stored, " in ", file_,
                      "; check settings such as bias_term, or rename the layer to train it afresh");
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
  std::unordered_map<std::string, Namesakes> by_name_;
  std::unordered_map<int, std::size_t> stored_counts_;  // For each layer that the file has blobs for.
  std::set<std::pair<int, int>> filled_;                // By owner.
  std::vector<std::pair<Blob*, std::vector<float>>> copies_;
  WeightsReport report_;
};

void Log(const WeightsReport& report, const std::filesystem::path& file) {
  const auto layers = [](const std::vector<std::string>& names) { return CountOf(names.size(), "layer"); };
  LOG(INFO) << "Loaded " << layers(report.loaded) << " from " << file.string() << (report.loaded.empty() ? "" : ": ")
            << Enumerate(report.loaded);
  LOG_IF(WARNING, !report.left_alone.empty())
      << "Left " << layers(report.left_alone) << " at the initial values, for lack of weights in " << file.string()
      << ": " << Enumerate(report.left_alone);
  LOG_IF(INFO, !report.ignored.empty()) << "Ignored " << layers(report.ignored)
                                        << " that the net does not have: " << Enumerate(report.ignored);
}

}  // namespace

WeightsReport Net::LoadWeights(const std::filesystem::path& file) {
  WeightsReport report = darknet::IsWeightsFile(file) ? darknet::LoadWeights(*this, file) : Loader(*this, file).Apply();
  Log(report, file);
  return report;
}

void Net::SaveWeights(const std::filesystem::path& file, WeightsFormat format, bool with_diffs) const {
  if (format == WeightsFormat::kDarknet || (format == WeightsFormat::kByExtension && file.extension() == ".weights")) {
    darknet::SaveWeights(*this, file);
    return;
  }
  std::vector<LayerToSave> saved(layers().size());
  for (int i = 0; i < std::ssize(saved); ++i) {
    const Layer& source = *layers()[i];
    saved[i].param = &source.param();
    for (int j = 0; j < std::ssize(source.blobs()); ++j) {
      saved[i].parameters.push_back({source.blobs()[j].get(), parameter_owner({i, j}) == ParameterId{i, j}});
    }
  }
  const bool named_hdf5 = file.extension() == ".h5" || file.extension() == ".hdf5";
  if (format == WeightsFormat::kHdf5 || (format == WeightsFormat::kByExtension && named_hdf5)) {
    WriteHdf5Weights(file, saved, with_diffs);
  } else {
    WriteCaffemodel(file, name(), saved, with_diffs);
  }
}

}  // namespace framework

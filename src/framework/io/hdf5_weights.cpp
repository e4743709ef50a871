// HDF5 weights are the datasets /data/LAYER/INDEX, where a "/" in the layer's name nests groups. A name that cannot be
// such a path gets a numbered group instead, with the name in a dataset.
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cctype>
#include <memory>
#include <set>
#include <utility>

#include "framework/error.hpp"
#include "framework/io/hdf5.hpp"
#include "framework/io/weights.hpp"

namespace framework {
namespace {

constexpr std::string_view kNameDataset = "name";
// Caffe reads only the group "data". This one has the preprocessing of each data layer, in protobuf's text format.
constexpr std::string_view kTransformGroup = "transform_param";

bool IsIndex(std::string_view word) {
  constexpr std::size_t kMaxDigits = 9;
  return !word.empty() && word.size() <= kMaxDigits &&
         std::ranges::all_of(word, [](unsigned char c) { return std::isdigit(c) != 0; });
}

// Returns whether a layer's name can serve as a path. It cannot if HDF5 would read it as a different name, or if it
// leads through a parameter's dataset. `owners` are the names of the layers that have parameters.
bool IsPath(const std::string& name, const std::set<std::string>& owners) {
  if (name.find('\0') != std::string::npos) return false;
  for (std::size_t start = 0; start <= name.size();) {
    const std::size_t end = std::min(name.find('/', start), name.size());
    const std::string part = name.substr(start, end - start);
    if (part.empty() || part == "." || (IsIndex(part) && start > 0 && owners.contains(name.substr(0, start - 1)))) {
      return false;
    }
    start = end + 1;
  }
  return true;
}

void WriteLayer(hdf5::FileWriter& out, const std::string& group, const LayerToSave& layer, bool with_diffs) {
  out.AddGroup("data/" + group);
  if (with_diffs) out.AddGroup("diff/" + group);
  for (std::size_t i = 0; i < layer.parameters.size(); ++i) {
    const Blob& blob = *layer.parameters[i].blob;
    if (layer.parameters[i].owned) out.Add(Text("data/", group, '/', i), blob.shape(), blob.values());
    if (with_diffs) out.Add(Text("diff/", group, '/', i), blob.shape(), blob.gradients());
  }
}

void WriteTransforms(hdf5::FileWriter& out, const std::vector<LayerToSave>& layers) {
  int count = 0;
  for (const LayerToSave& layer : layers) {
    std::string text;
    if (layer.transform == nullptr || !google::protobuf::TextFormat::PrintToString(*layer.transform, &text) ||
        text.empty())
      continue;
    if (count == 0) out.AddGroup(std::string(kTransformGroup));
    out.AddString(Text(kTransformGroup, '/', count++), text);
  }
}

void ReadTransforms(const hdf5::File& in, const std::filesystem::path& file, std::vector<StoredLayer>& layers) {
  for (int i = 0; in.HasGroup(std::string(kTransformGroup)) && in.Has(Text(kTransformGroup, '/', i)); ++i) {
    const std::string text = in.Open(Text(kTransformGroup, '/', i)).ReadString();
    if (google::protobuf::TextFormat::ParseFromString(text, &layers.emplace_back().transform.emplace())) continue;
    throw Error(Origin(file.string()), Text("has a damaged ", kTransformGroup, "; copy the file again"));
  }
}

}  // namespace

std::vector<StoredLayer> ReadHdf5Weights(const std::filesystem::path& file) {
  const hdf5::File in(file);
  if (!in.HasGroup("data")) {
    throw Error(Origin(file.string()), in.Has("learned_net")
                                           ? "is a solver state, not weights; give the .caffemodel.h5"
                                           : "has no group \"data\", so it holds no weights; give a .caffemodel.h5");
  }
  std::map<std::string, StoredLayer> by_group;
  std::set<std::string> parents;
  for (const hdf5::Entry& entry : in.List("data")) {
    const std::size_t slash = entry.path.rfind('/');
    const std::string parent = slash == std::string::npos ? "" : entry.path.substr(0, slash);
    const std::string leaf = entry.path.substr(slash + 1);
    const std::string path = "data/" + entry.path;
    if (entry.is_group) {
      by_group[entry.path].name = entry.path;
      parents.insert(parent);
    } else if (leaf == kNameDataset) {
      by_group[parent].name = in.Open(path).ReadString();
    } else if (IsIndex(leaf) && !parent.empty()) {
      StoredBlob& blob = by_group[parent].blobs[std::stoi(leaf)];
      blob.shape.axes = in.Open(path).shape();
      blob.read = [in, path](std::span<float> values) { in.Open(path).Read(values); };
    }
  }
  std::vector<StoredLayer> layers;
  // Numbered groups come last, because of several layers with one name, the first has the plain path.
  std::vector<StoredLayer> numbered;
  for (auto& [group, layer] : by_group) {
    if (layer.blobs.empty() && parents.contains(group)) continue;  // The group is only a prefix of other layers' names.
    (layer.name == group ? layers : numbered).push_back(std::move(layer));
  }
  std::ranges::move(numbered, std::back_inserter(layers));
  ReadTransforms(in, file, layers);
  return layers;
}

void WriteHdf5Weights(const std::filesystem::path& file, const std::vector<LayerToSave>& layers, bool with_diffs) {
  std::set<std::string> owners;
  for (const LayerToSave& layer : layers) {
    if (!layer.parameters.empty()) owners.insert(layer.param->name());
  }
  hdf5::FileWriter out(file);
  out.AddGroup("data");
  std::set<std::string> written;
  std::int64_t number = 1'000'000'000;  // All have ten digits, so the groups sort in the net's order.
  for (const LayerToSave& layer : layers) {
    const std::string& name = layer.param->name();
    if (IsPath(name, owners) && (layer.parameters.empty() || written.insert(name).second)) {
      WriteLayer(out, name, layer, with_diffs);
    } else if (!layer.parameters.empty()) {
      const std::string group = Text('#', number++);
      WriteLayer(out, group, layer, with_diffs);
      out.AddString(Text("data/", group, '/', kNameDataset), name);
    }
  }
  WriteTransforms(out, layers);
  out.Commit();
}

}  // namespace framework

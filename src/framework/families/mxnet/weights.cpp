#include "framework/families/mxnet/weights.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "framework/core/units.hpp"
#include "framework/families/mxnet/params_file.hpp"
#include "framework/io/files.hpp"

namespace framework::mxnet {
namespace {

namespace fs = std::filesystem;
using Arrays = std::map<std::string, StoredArray, std::less<>>;

const caffe::ParamSpec& SpecOf(const Layer& layer, int index) {
  return index < layer.param().param_size() ? layer.param().param(index) : caffe::ParamSpec::default_instance();
}

// BatchNorm's third blob divides its statistics. MXNet has only the quotients.
bool IsDivisor(const Layer& layer, int index) { return layer.type() == "BatchNorm" && index == 2; }

bool HaveOneOrder(Shape a, Shape b) {
  std::erase(a, 1);
  std::erase(b, 1);
  return a == b;
}

Arrays ByVariable(std::string_view bytes, const fs::path& file) try {
  Arrays arrays;
  for (StoredArray& array : ParseParams(bytes)) {
    const bool has_prefix = array.name.starts_with("arg:") || array.name.starts_with("aux:");
    std::string variable = array.name.substr(has_prefix ? 4 : 0);
    arrays.insert_or_assign(std::move(variable), std::move(array));
  }
  return arrays;
} catch (const Error& error) {
  throw Error(Origin(file.string()), error.message());
}

std::string RemedyForShape(const Net& net, const Layer& layer) {
  const auto assumes = [](const auto& each) { return each->param().input_param().shape_is_assumed(); };
  if (std::ranges::any_of(net.layers(), assumes) &&
      (layer.type() == "InnerProduct" || &layer == net.layers()[1].get())) {
    return Text("the input is assumed to be ", ToString(net.blobs()[net.input_ids()[0]]->shape()),
                ", so state its true shape, with --shape or in Python with shapes=");
  }
  return "use the symbol that these weights belong to, or rename the variable to train it afresh";
}

// Returns the array for each of a layer's blobs, or null for one that no file holds. Returns an empty list if the file
// has nothing for the layer.
std::vector<const StoredArray*> ArraysFor(const Net& net, const Layer& layer, const Arrays& arrays,
                                          const fs::path& file) {
  std::vector<const StoredArray*> found(layer.blobs().size());
  std::vector<std::string> lacking;
  for (int i = 0; i < std::ssize(found); ++i) {
    const caffe::ParamSpec& spec = SpecOf(layer, i);
    if (spec.is_constant() || IsDivisor(layer, i)) continue;
    const auto array = spec.name().empty() ? arrays.end() : arrays.find(spec.name());
    if (array == arrays.end()) {
      lacking.push_back(spec.name());
    } else if (found[i] = &array->second; !HaveOneOrder(found[i]->shape, layer.blobs()[i]->shape())) {
      layer.Fail('"', spec.name(), "\" has the shape ", ToString(layer.blobs()[i]->shape()), ", but ",
                 ToString(found[i]->shape), " in ", file, "; ", RemedyForShape(net, layer));
    }
  }
  if (std::ranges::count(found, nullptr) == std::ssize(found)) return {};
  if (!lacking.empty()) layer.Fail(file, " has some of its variables, but not ", Enumerate(lacking));
  return found;
}

}  // namespace

WeightsReport LoadWeights(const Net& net, const fs::path& file) {
  const std::string bytes = ReadFile(file);
  const Arrays arrays = ByVariable(bytes, file);
  WeightsReport report;
  std::vector<std::pair<const Layer*, std::vector<const StoredArray*>>> matches;
  std::set<std::string> variables;
  for (const auto& layer : net.layers()) {
    if (layer->blobs().empty()) continue;
    for (const caffe::ParamSpec& spec : layer->param().param()) variables.insert(spec.name());
    matches.emplace_back(layer.get(), ArraysFor(net, *layer, arrays, file));
    (matches.back().second.empty() ? report.left_alone : report.loaded).push_back(layer->name());
  }
  for (const auto& [variable, array] : arrays) {
    if (!variables.contains(variable)) report.ignored.push_back(variable);
  }
  if (report.loaded.empty() && !report.left_alone.empty()) {
    throw Error(Origin(file.string()),
                Text("is an MXNet parameter file, and has none of the net's variables, but ", Enumerate(report.ignored),
                     "; give its own -symbol.json as the net. In Gluon, export() writes such a pair"));
  }
  for (const auto& [layer, found] : matches) {
    for (int i = 0; i < std::ssize(found); ++i) {
      if (found[i] != nullptr) found[i]->CopyTo(layer->blobs()[i]->mutable_values());
      if (IsDivisor(*layer, i)) *layer->blobs()[i]->mutable_cpu_data() = 1;
    }
  }
  return report;
}

void SaveWeights(const Net& net, const fs::path& file, bool with_diffs) {
  if (with_diffs) throw Error("a .params file cannot hold gradients; use a .caffemodel for those");
  std::vector<StoredArray> arrays;
  std::set<std::string> saved;
  for (const auto& layer : net.layers()) {
    for (int i = 0; i < std::ssize(layer->blobs()); ++i) {
      const Blob& blob = *layer->blobs()[i];
      const std::string& name = SpecOf(*layer, i).name();
      if (IsDivisor(*layer, i) ? blob.values()[0] != 1 : name.empty()) {
        layer->Fail("its parameters are not those of an MXNet symbol, so they cannot go to ", file,
                    "; use a .caffemodel");
      }
      if (IsDivisor(*layer, i) || !saved.insert(name).second) continue;
      arrays.push_back({.name = (layer->is_learnable(i) ? "arg:" : "aux:") + name,
                        .shape = blob.shape().empty() ? Shape{1} : blob.shape(),
                        .bytes = {reinterpret_cast<const char*>(blob.cpu_data()), blob.values().size_bytes()}});
    }
  }
  WriteFile(file, SerializeParams(arrays));
}

}  // namespace framework::mxnet

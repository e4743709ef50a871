#include "framework/families/mxnet/symbol/net_builder.hpp"

#include <glog/logging.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "framework/core/units.hpp"

namespace framework::mxnet {
namespace {

// An initializer is a name, or JSON such as ["constant", {"value": 20}].
void ReadInitializer(const SymbolNode& variable, const std::function<caffe::FillerParameter*()>& filler) {
  constexpr std::size_t kLongest = 200;
  const std::string text(Options(variable).Find("__init__").value_or("").substr(0, kLongest));
  if (text.empty()) return;
  const auto parsed = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  const bool has_settings = parsed.is_array() && parsed.size() == 2 && parsed[0].is_string();
  const std::string kind = has_settings ? parsed[0].get<std::string>() : text;
  const auto setting = [&](const char* key, float fallback) {
    return has_settings && parsed[1].contains(key) && parsed[1][key].is_number() ? parsed[1][key].get<float>()
                                                                                 : fallback;
  };
  const auto is_set_to = [&](const char* key, const char* value) {
    return has_settings && parsed[1].contains(key) && parsed[1][key] == value;
  };
  const bool is_gaussian = is_set_to("rnd_type", "gaussian");
  caffe::FillerParameter result;
  if (kind == "constant" || kind == "zero" || kind == "zeros" || kind == "one" || kind == "ones") {
    result.set_value(setting("value", kind.starts_with("one") ? 1 : 0));
  } else if (kind == "uniform") {
    result.set_type("uniform");
    result.set_max(setting("scale", 0.07F));
    result.set_min(-result.max());
  } else if (kind == "normal") {
    result.set_type("gaussian");
    result.set_std(setting("sigma", 0.01F));
  } else if (kind == "xavier" && setting("magnitude", 3) == (is_gaussian ? 2.F : 3.F)) {
    result.set_type(is_gaussian ? "msra" : "xavier");
    result.set_variance_norm(is_set_to("factor_type", "in")    ? caffe::FillerParameter::FAN_IN
                             : is_set_to("factor_type", "out") ? caffe::FillerParameter::FAN_OUT
                                                               : caffe::FillerParameter::AVERAGE);
  } else if (kind == "bilinear") {
    result.set_type("bilinear");
  } else {
    LOG_FIRST_N(WARNING, 1) << variable.origin.file() << ": we lack the initializer \"" << kind << "\" of \""
                            << variable.name << "\". Without weights, such a variable starts as others do";
    return;
  }
  *filler() = result;
}

// As in MXNet's optimizers, only weights and gammas decay, unless a variable says otherwise.
caffe::ParamSpec& AddSpec(caffe::LayerParameter& layer, const SymbolNode& variable) {
  Options options(variable);
  const bool decays = variable.name.ends_with("_weight") || variable.name.ends_with("_gamma");
  caffe::ParamSpec& spec = *layer.add_param();
  spec.set_name(variable.name);
  spec.set_lr_mult(options.Number("__lr_mult__", options.Number("lr_mult", 1)));
  spec.set_decay_mult(options.Number("__wd_mult__", options.Number("wd_mult", decays ? 1 : 0)));
  return spec;
}

}  // namespace

bool IsSoftmaxOutput(const SymbolNode& node) { return node.op == "SoftmaxOutput" || node.op == "Softmax"; }

caffe::LayerParameter& OnlyIn(caffe::Phase phase, caffe::LayerParameter& layer) {
  if (layer.include().empty()) layer.add_include()->set_phase(phase);
  return layer;
}

NetBuilder::NetBuilder(const Symbol& symbol)
    : symbol_(symbol),
      inputs_(FindInputs(symbol)),
      uses_(symbol.nodes.size()),
      heads_(symbol.heads.begin(), symbol.heads.end()),
      options_(symbol.nodes.front()) {
  MarkUses();
  std::map<std::string, int> seen;
  for (const SymbolNode& node : symbol.nodes) {
    const int count = node.is_variable() ? 1 : ++seen[node.name];
    names_.push_back(count == 1 ? node.name : Text(node.name, '#', count));
  }
}

// A SoftmaxOutput needs its label only to train.
void NetBuilder::MarkUses() {
  for (const Link& head : heads_) {
    if (symbol_.nodes[head.node].is_variable())
      symbol_.nodes[head.node].Fail("it is an output, but nothing computes it");
    uses_[head.node] = {true, true};
  }
  for (std::size_t i = uses_.size(); i-- > 0;) {
    const SymbolNode& node = symbol_.nodes[i];
    for (std::size_t slot = 0; uses_[i].in_training && slot < node.inputs.size(); ++slot) {
      const Link link = node.inputs[slot];
      uses_[link.node].in_training = true;
      read_.insert(link);
      if (!uses_[i].in_testing || (slot == 1 && IsSoftmaxOutput(node))) continue;
      uses_[link.node].in_testing = true;
      read_in_testing_.insert(link);
    }
  }
}

bool NetBuilder::Begin(int node) {
  if (!uses_[node].in_training) return false;
  if (inputs_.contains(node)) AddVariable(node);
  if (symbol_.nodes[node].is_variable()) return false;
  index_ = node;
  options_ = Options(this->node());
  outputs_.clear();
  return true;
}

// A blob is an output of a net if no layer reads it. So a head that feeds other nodes is copied, and the outputs that
// nobody wants are silenced.
void NetBuilder::Finish() {
  options_.RequireAllRead();
  for (const auto& [output, name] : outputs_) {
    const Link link{index_, output};
    const std::string blob = blobs_.at(link);
    if (blob != name) Add("Split", Text("head", output), {blob}, {name});
    if (heads_.contains(link) || (uses_[index_].in_testing ? read_in_testing_ : read_).contains(link)) continue;
    Add("Silence", Text("unused", output), {blob}, {});
  }
  for (auto head = heads_.lower_bound({index_, 0}); head != heads_.end() && head->node == index_; ++head) {
    if (!outputs_.contains(head->output)) node().Fail("its output ", head->output, " is a head, but we do not give it");
  }
}

NetDefinition NetBuilder::Definition() && {
  NetDefinition definition{std::move(net_), symbol_.origin};
  std::string name = std::filesystem::path(definition.origin.file()).stem();
  if (constexpr std::string_view kEnding = "-symbol"; name.ends_with(kEnding))
    name.resize(name.size() - kEnding.size());
  definition.param.set_name(name);
  definition.param.set_force_backward(true);
  definition.param.set_force_backward_phase(caffe::TRAIN);
  definition.origin.SetEntries("layer", std::move(origins_));
  return definition;
}

// Adds the layer that supplies a variable as a blob: an input, or a parameter that an operator takes as a value.
void NetBuilder::AddVariable(int index) {
  const SymbolNode& variable = symbol_.nodes[index];
  caffe::LayerParameter& layer = *net_.add_layer();
  origins_.push_back(variable.origin);
  layer.set_name(variable.name);
  layer.add_top(blobs_[{index, 0}] = variable.name);
  if (!uses_[index].in_testing) OnlyIn(caffe::TRAIN, layer);
  if (const auto input = inputs_.find(index); input != inputs_.end()) {
    layer.set_type("Input");
    const Shape& shape = input->second.shape;
    layer.mutable_input_param()->add_shape()->mutable_dim()->Add(shape.begin(), shape.end());
    if (input->second.is_assumed) layer.mutable_input_param()->set_shape_is_assumed(true);
    return;
  }
  layer.set_type("Parameter");
  caffe::ParameterParameter& fields = *layer.mutable_parameter_param();
  for (const int size : Options(variable).Integers("__shape__", 1)) fields.mutable_shape()->add_dim(size);
  AddSpec(layer, variable);
  ReadInitializer(variable, [&] { return fields.mutable_filler(); });
}

void NetBuilder::RequireInputs(int least, int most) const {
  const std::int64_t count = std::ssize(node().inputs);
  if (count < least || count > most)
    node().Fail("it has ", Plural(count, "input"), ", but takes ", least, least < most ? Text(" to ", most) : "");
}

std::string NetBuilder::Input(int slot) {
  if (slot >= std::ssize(node().inputs)) node().Fail("it lacks its input ", slot);
  const Link link = node().inputs[slot];
  const SymbolNode& source = symbol_.nodes[link.node];
  if (source.is_variable() && !blobs_.contains({link.node, 0})) AddVariable(link.node);
  const auto blob = blobs_.find(link);
  if (blob == blobs_.end())
    node().Fail("it reads output ", link.output, " of \"", source.name, "\", which we do not give");
  return blob->second;
}

NetBuilder::Names NetBuilder::Inputs() {
  Names blobs;
  for (int slot = 0; slot < std::max<std::ptrdiff_t>(std::ssize(node().inputs), 1); ++slot)
    blobs.push_back(Input(slot));
  return blobs;
}

std::string NetBuilder::Output(int output, std::string_view suffix) {
  const Link link{index_, output};
  const std::string& name = outputs_[output] = Text(names_[index_], '_', suffix);
  return blobs_[link] = heads_.contains(link) && read_.contains(link) ? name + "/shared" : name;
}

caffe::LayerParameter& NetBuilder::Add(const char* type, std::string_view part, const Names& bottoms,
                                       const Names& tops) {
  caffe::LayerParameter& layer = *net_.add_layer();
  origins_.push_back(node().origin);
  layer.set_name(part.empty() ? names_[index_] : Part(part));
  layer.set_type(type);
  layer.mutable_bottom()->Add(bottoms.begin(), bottoms.end());
  layer.mutable_top()->Add(tops.begin(), tops.end());
  return uses_[index_].in_testing ? layer : OnlyIn(caffe::TRAIN, layer);
}

const SymbolNode* NetBuilder::VariableIn(int slot) const {
  return slot < std::ssize(node().inputs) ? &symbol_.nodes[node().inputs[slot].node] : nullptr;
}

caffe::ParamSpec& NetBuilder::Bind(caffe::LayerParameter& layer, int slot, std::string_view role,
                                   const std::function<caffe::FillerParameter*()>& filler) const {
  const SymbolNode implied{.op = "null", .name = Text(node().name, '_', role), .origin = node().origin};
  const SymbolNode& variable = VariableIn(slot) != nullptr ? *VariableIn(slot) : implied;
  if (!variable.is_variable())
    node().Fail("its ", role, " is computed by \"", variable.name, "\", and has to be a variable");
  if (filler) ReadInitializer(variable, filler);
  return AddSpec(layer, variable);
}

}  // namespace framework::mxnet

// The state that the translations of a symbol's nodes share: the net so far, and the node that is being translated.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "framework/definition.hpp"
#include "framework/families/mxnet/symbol/inputs.hpp"
#include "framework/families/mxnet/symbol/options.hpp"

namespace framework::mxnet {

class NetBuilder {
 public:
  using Names = std::vector<std::string>;

  explicit NetBuilder(const Symbol& symbol);

  // Returns whether some head depends on a node. If so, that node is the current one until Finish is called.
  bool Begin(int node);
  void Finish();
  NetDefinition Definition() &&;

  const SymbolNode& node() const { return symbol_.nodes[index_]; }
  Options& options() { return options_; }

  // These return the blob of one of the node's inputs, and those of all of them.
  std::string Input(int slot);
  Names Inputs();
  void RequireInputs(int least, int most) const;
  // Returns the blob that an output goes to. Its name is MXNet's, NODE_output, unless `suffix` replaces "output".
  std::string Output(int output = 0, std::string_view suffix = "output");
  std::string Part(std::string_view part) const { return Text(names_[index_], '/', part); }

  // Adds the layer that has the node's name. By default it goes from all the inputs to the only output.
  caffe::LayerParameter& Add(const char* type) { return Add(type, Inputs()); }
  caffe::LayerParameter& Add(const char* type, const Names& bottoms) { return Add(type, "", bottoms, {Output()}); }
  // Adds a layer whose name and top are Part(part).
  caffe::LayerParameter& AddPart(const char* type, std::string_view part, const Names& bottoms) {
    return Add(type, part, bottoms, {Part(part)});
  }
  caffe::LayerParameter& Add(const char* type, std::string_view part, const Names& bottoms, const Names& tops);

  // Names the layer's next parameter after the variable in a slot. The oldest files leave some variables out, and
  // those are called NODE_role. If the variable says how it starts, that goes to `filler`.
  caffe::ParamSpec& Bind(caffe::LayerParameter& layer, int slot, std::string_view role,
                         const std::function<caffe::FillerParameter*()>& filler = nullptr) const;
  const SymbolNode* VariableIn(int slot) const;

 private:
  struct Use {
    bool in_training = false;
    bool in_testing = false;
  };

  void MarkUses();
  void AddVariable(int index);

  const Symbol& symbol_;
  std::map<int, InputShape> inputs_;
  std::vector<Use> uses_;
  std::set<Link> read_;
  std::set<Link> read_in_testing_;
  std::set<Link> heads_;
  Names names_;  // The nodes' names, made distinct.
  std::map<Link, std::string> blobs_;
  std::map<int, std::string> outputs_;  // MXNet's names for the current node's outputs.
  int index_ = 0;
  Options options_;
  caffe::NetParameter net_;
  std::vector<Origin> origins_;
};

bool IsSoftmaxOutput(const SymbolNode& node);

// Restricts the layer to one phase, and returns it.
caffe::LayerParameter& OnlyIn(caffe::Phase phase, caffe::LayerParameter& layer);

}  // namespace framework::mxnet

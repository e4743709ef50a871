#include "framework/families/mxnet/symbol/translate.hpp"

#include <utility>

#include "framework/core/problems.hpp"
#include "framework/families/mxnet/symbol/operators.hpp"

namespace framework::mxnet {
namespace {

const Operators& AllOperators() {
  static const Operators kOperators = [] {
    Operators operators;
    for (const auto add : {AddLearnedOperators, AddElementwiseOperators, AddShapeOperators, AddHeadOperators}) {
      add(operators);
    }
    return operators;
  }();
  return kOperators;
}

// Names each operator that we lack once, with the first node that has it.
void RequireKnownOperators(const Symbol& symbol) {
  Problems problems;
  std::set<std::string> lacking;
  for (const SymbolNode& node : symbol.nodes) {
    if (node.is_variable() || AllOperators().by_name.contains(node.op) || !lacking.insert(node.op).second) continue;
    problems.Try([&] { node.Fail("we lack the operator ", node.op, "; docs/mxnet.md lists those that we have"); });
  }
  problems.ThrowIfAny();
}

}  // namespace

NetDefinition TranslateSymbol(const Symbol& symbol) {
  RequireKnownOperators(symbol);
  NetBuilder net(symbol);
  for (int index = 0; index < std::ssize(symbol.nodes); ++index) {
    if (!net.Begin(index)) continue;
    AllOperators().by_name.at(net.node().op)(net);
    net.Finish();
  }
  return std::move(net).Definition();
}

}  // namespace framework::mxnet

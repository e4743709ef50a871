// The translations of MXNet's operators into layers. Each file adds those of one kind to the table.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <string>

#include "framework/families/mxnet/symbol/net_builder.hpp"

namespace framework::mxnet {

struct Operators {
  using Translation = std::function<void(NetBuilder& net)>;

  void Add(std::initializer_list<const char*> spellings, const Translation& translation) {
    for (const char* name : spellings) by_name[name] = translation;
  }

  std::map<std::string, Translation> by_name;
};

void AddLearnedOperators(Operators& operators);
void AddElementwiseOperators(Operators& operators);
void AddShapeOperators(Operators& operators);
void AddHeadOperators(Operators& operators);

}  // namespace framework::mxnet

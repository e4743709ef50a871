// Turns an MXNet symbol into a net of our own layers.
#pragma once

#include "framework/definition.hpp"
#include "framework/families/mxnet/symbol/symbol.hpp"

namespace framework::mxnet {

// Blobs have MXNet's names, and each parameter has its variable's name in its ParamSpec.
NetDefinition TranslateSymbol(const Symbol& symbol);

}  // namespace framework::mxnet

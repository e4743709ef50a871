// A plugin whose field has the name of one in the schema.
#include "framework/layer.hpp"

namespace {

REGISTER_LAYER_PARAMETER(relu_param, caffe::ELUParameter);

}  // namespace

// The operators without parameters that give a blob another shape.
#include <algorithm>

#include "framework/families/mxnet/symbol/operators.hpp"

namespace framework::mxnet {
namespace {

using Fields = caffe::PoolingParameter;

void Pooling(NetBuilder& net) {
  Options& options = net.options();
  options.Choice("layout", {"NCHW"});
  const std::string_view kind = options.Choice("pool_type", {"max", "avg", "sum"});
  const bool is_full = options.Choice("pooling_convention", {"valid", "full"}) == "full";
  const bool counts_padding = options.Flag("count_include_pad", true);
  Fields& fields = *net.Add("Pooling").mutable_pooling_param();
  fields.set_pool(kind == "max" ? Fields::MAX : Fields::AVE);
  if (kind == "sum") fields.set_divisor(Fields::ONE);
  if (kind == "avg" && !counts_padding) fields.set_divisor(Fields::CELLS_INSIDE);
  if (options.Flag("global_pool", false)) {
    for (const char* unused : {"kernel", "stride", "pad"}) options.Find(unused);
    return fields.set_global_pooling(true);
  }
  const Pair kernel = options.Sizes("kernel", std::nullopt, 1);
  const Pair stride = options.Sizes("stride", 1, 1);
  const Pair pad = options.Sizes("pad", 0, 0);
  fields.set_round_mode(is_full ? Fields::FULL : Fields::FLOOR);
  fields.set_kernel_h(kernel[0]);
  fields.set_kernel_w(kernel[1]);
  fields.set_stride_h(stride[0]);
  fields.set_stride_w(stride[1]);
  fields.set_pad_h(pad[0]);
  fields.set_pad_w(pad[1]);
}

// Caffe's Reshape has the codes 0 and -1 too.
void Reshape(NetBuilder& net) {
  const std::vector<int> codes = net.options().Integers("shape", -4);
  if (codes.empty()) net.node().Fail("shape is missing");
  const bool reverses = net.options().Flag("reverse", false);
  if (net.options().Flag("keep_highest", false) ||
      std::ranges::any_of(net.options().Integers("target_shape"), std::identity{})) {
    net.node().Fail("we support neither target_shape nor keep_highest; use shape");
  }
  if (!reverses && std::ranges::min(codes) >= -1) {
    return net.Add("Reshape").mutable_reshape_param()->mutable_shape()->mutable_dim()->Add(codes.begin(), codes.end());
  }
  caffe::ReshapeByCodesParameter& fields = *net.Add("ReshapeByCodes").mutable_reshape_by_codes_param();
  fields.mutable_code()->Add(codes.begin(), codes.end());
  fields.set_reverse(reverses);
}

void Transpose(NetBuilder& net) {
  const std::vector<int> axes = net.options().Integers("axes", 0);
  caffe::PermuteParameter& fields = *net.Add("Permute").mutable_permute_param();
  fields.mutable_order()->Add(axes.begin(), axes.end());
  if (axes.empty()) fields.set_reverse(true);
}

void SliceChannel(NetBuilder& net) {
  constexpr int kMostOutputs = 4096;
  if (net.options().Flag("squeeze_axis", false)) net.node().Fail("we do not support squeeze_axis");
  const int outputs = net.options().Integer("num_outputs", std::nullopt, 1);
  if (outputs > kMostOutputs) net.node().Fail("num_outputs is ", outputs, "; the limit is ", kMostOutputs);
  NetBuilder::Names tops;
  for (int i = 0; i < outputs; ++i) tops.push_back(net.Output(i, Text("output", i)));
  net.Add("Slice", "", net.Inputs(), tops).mutable_slice_param()->set_axis(net.options().Integer("axis", 1));
}

}  // namespace

void AddShapeOperators(Operators& operators) {
  operators.Add({"Pooling"}, Pooling);
  operators.Add({"Reshape", "reshape"}, Reshape);
  operators.Add({"transpose"}, Transpose);
  operators.Add({"Flatten", "flatten"}, [](NetBuilder& net) { net.Add("Flatten"); });
  operators.Add({"Concat", "concat"}, [](NetBuilder& net) {
    net.Add("Concat").mutable_concat_param()->set_axis(net.options().Integer("dim", 1));
  });
  operators.Add({"SliceChannel", "split"}, SliceChannel);
}

}  // namespace framework::mxnet

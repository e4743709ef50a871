// The class of a net's MemoryData layers. Reach one by casting what Net::layers or Net::layer_by_name returns.
#pragma once

#include <memory>

#include "caffe/data_transformer.hpp"
#include "caffe/detail/any_net.hpp"
#include "caffe/layer.hpp"

namespace caffe {

template <typename Dtype>
class MemoryDataLayer : public BuiltInLayer<Dtype>, public detail::MemoryFeed {
 public:
  MemoryDataLayer(const LayerParameter& param, const std::shared_ptr<framework::Net>& net, int layer)
      : BuiltInLayer<Dtype>(param, "MemoryData"), detail::MemoryFeed(net, layer) {}
};

}  // namespace caffe

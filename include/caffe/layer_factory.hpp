// The registry of layer types. A type that is registered here replaces the library's of that name.
#pragma once

#include <string>
#include <vector>

#include "caffe/common.hpp"
#include "caffe/detail/any_layer.hpp"
#include "caffe/proto/caffe.pb.h"

namespace caffe {

template <typename Dtype>
class Layer;
template <typename Dtype>
class BuiltInLayer;

template <typename Dtype>
class LayerRegistry {
 public:
  using Creator = shared_ptr<Layer<Dtype>> (*)(const LayerParameter&);

  static void AddCreator(const string& type, Creator creator) {
    detail::RegisterLayerType(type, [creator](const LayerParameter& param) {
      const shared_ptr<Layer<Dtype>> layer = creator(param);
      return std::shared_ptr<detail::AnyLayer>(layer.get(), [layer](detail::AnyLayer* /*object*/) {});
    });
  }

  static shared_ptr<Layer<Dtype>> CreateLayer(const LayerParameter& param) {
    const std::shared_ptr<detail::AnyLayer> registered = detail::MakeRegisteredLayer(param);
    if (registered) return detail::Share(std::static_pointer_cast<Layer<Dtype>>(registered));
    return shared_ptr<Layer<Dtype>>(new BuiltInLayer<Dtype>(param, param.type()));
  }

  static vector<string> LayerTypeList() { return detail::LayerTypes(); }
};

template <typename Dtype>
struct LayerRegisterer {
  LayerRegisterer(const string& type, typename LayerRegistry<Dtype>::Creator creator) {
    LayerRegistry<Dtype>::AddCreator(type, creator);
  }
};

namespace detail {

template <typename LayerClass>
shared_ptr<Layer<float>> Create(const LayerParameter& param) {
  return shared_ptr<Layer<float>>(new LayerClass(param));
}

}  // namespace detail

#define REGISTER_LAYER_CREATOR(type, creator) \
  static const ::caffe::LayerRegisterer<float> kRegistererOf##type(#type, creator<float>)
#define REGISTER_LAYER_CLASS(type) \
  static const ::caffe::LayerRegisterer<float> kRegistererOf##type(#type, ::caffe::detail::Create<type##Layer<float>>)

}  // namespace caffe

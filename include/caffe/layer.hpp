// The base of a layer that is written for Caffe.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "caffe/blob.hpp"
#include "caffe/common.hpp"
#include "caffe/detail/any_layer.hpp"
#include "caffe/layer_factory.hpp"
#include "caffe/proto/caffe.pb.h"
#include "caffe/util/math_functions.hpp"

namespace caffe {

template <typename Dtype>
class Layer : public detail::AnyLayer, detail::RequireFloat<Dtype> {
 public:
  explicit Layer(const LayerParameter& param) : detail::AnyLayer(param) {
    for (const BlobProto& values : param.blobs()) {
      blobs_.emplace_back(new Blob<Dtype>);
      blobs_.back()->FromProto(values);
    }
  }

  vector<shared_ptr<Blob<Dtype>>>& blobs() { return blobs_; }

 protected:
  vector<shared_ptr<Blob<Dtype>>> blobs_;

 private:
  detail::Blobs parameters() const final {
    detail::Blobs all;
    for (const auto& blob : blobs_) all.push_back(blob.get());
    return all;
  }
};

// One of the library's layers, outside a net. It takes its settings from `param`, and has the type `type`.
template <typename Dtype>
class BuiltInLayer : public Layer<Dtype> {
 public:
  BuiltInLayer(const LayerParameter& param, const string& type) : Layer<Dtype>(param), type_(type) {}

  const char* type() const override { return type_.c_str(); }

  void LayerSetUp(const detail::Blobs& bottom, const detail::Blobs& top) override {
    LayerParameter param = this->layer_param_;
    param.set_type(type_);
    lone_.reset(new detail::LoneLayer(param, bottom, top));
    this->blobs_.clear();
    for (const auto& blob : lone_->parameters()) this->blobs_.push_back(detail::Share(blob));
  }
  void Reshape(const detail::Blobs& bottom, const detail::Blobs& top) override { Lone().Reshape(bottom, top); }

 protected:
  void Forward_cpu(const detail::Blobs& bottom, const detail::Blobs& top) override { Lone().Forward(bottom, top); }
  void Backward_cpu(const detail::Blobs& top, const vector<bool>& propagate_down,
                    const detail::Blobs& bottom) override {
    Lone().Backward(top, propagate_down, bottom);
  }

 private:
  detail::LoneLayer& Lone() {
    if (!lone_) detail::Fail("this " + type_ + " layer has not been set up by itself; call SetUp, or run its net");
    return *lone_;
  }

  string type_;
  std::unique_ptr<detail::LoneLayer> lone_;
};

// Declares Caffe's class for one of the library's types.
#define CAFFE_BUILT_IN_LAYER(Type)                                                           \
  template <typename Dtype>                                                                  \
  class Type##Layer : public BuiltInLayer<Dtype> {                                           \
   public:                                                                                   \
    explicit Type##Layer(const LayerParameter& param) : BuiltInLayer<Dtype>(param, #Type) {} \
  }

}  // namespace caffe

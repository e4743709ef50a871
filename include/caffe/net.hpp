// A net. detail/any_net.hpp has the members that hold no shared_ptr.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "caffe/blob.hpp"
#include "caffe/common.hpp"
#include "caffe/detail/any_net.hpp"
#include "caffe/layer.hpp"
#include "caffe/layers/memory_data_layer.hpp"
#include "caffe/proto/caffe.pb.h"

namespace caffe {

template <typename Dtype>
class Net : public detail::AnyNet, detail::RequireFloat<Dtype> {
 public:
  explicit Net(const NetParameter& param) : detail::AnyNet(param) { Describe(); }
  Net(const string& file, Phase phase, int level = 0, const vector<string>* stages = nullptr)
      : detail::AnyNet(file, phase, level, stages) {
    Describe();
  }
  explicit Net(const std::shared_ptr<framework::Net>& net) : detail::AnyNet(net) { Describe(); }

  const vector<shared_ptr<Blob<Dtype>>>& blobs() const { return blobs_; }
  const vector<shared_ptr<Layer<Dtype>>>& layers() const { return layers_; }
  const vector<shared_ptr<Blob<Dtype>>>& params() const { return params_; }

  // These return null if there is no such name.
  shared_ptr<Blob<Dtype>> blob_by_name(const string& name) const { return Named(blobs_, FindBlob(name), "blob", name); }
  shared_ptr<Layer<Dtype>> layer_by_name(const string& name) const {
    return Named(layers_, FindLayer(name), "layer", name);
  }

 private:
  template <typename T>
  static shared_ptr<T> Named(const vector<shared_ptr<T>>& all, int index, const char* kind, const string& name) {
    if (index >= 0) return all[index];
    LOG(WARNING) << "The net has no " << kind << " \"" << name << '"';
    return shared_ptr<T>();
  }

  void Describe() {
    for (const auto& blob : own_blobs_) blobs_.push_back(detail::Share(blob));
    for (const LayerEntry& entry : entries_) {
      const LayerParameter& param = *entry.param;
      if (entry.own) {
        layers_.push_back(detail::Share(std::static_pointer_cast<Layer<Dtype>>(entry.own)));
      } else if (param.type() == "MemoryData") {
        layers_.emplace_back(new MemoryDataLayer<Dtype>(param, engine(), static_cast<int>(layers_.size())));
      } else {
        layers_.emplace_back(new BuiltInLayer<Dtype>(param, param.type()));
      }
      for (const auto& blob : entry.parameters) {
        params_.push_back(detail::Share(blob));
        if (!entry.own) layers_.back()->blobs().push_back(params_.back());
      }
    }
  }

  vector<shared_ptr<Blob<Dtype>>> blobs_;
  vector<shared_ptr<Layer<Dtype>>> layers_;
  vector<shared_ptr<Blob<Dtype>>> params_;
};

}  // namespace caffe

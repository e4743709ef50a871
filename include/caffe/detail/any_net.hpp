// The library's side of a Net.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "caffe/blob.hpp"
#include "caffe/data_transformer.hpp"
#include "caffe/detail/any_layer.hpp"
#include "caffe/proto/caffe.pb.h"

namespace framework {
class Net;
}  // namespace framework

namespace caffe {
namespace detail {

class AnyNet {
 public:
  struct LayerEntry {
    const LayerParameter* param;
    std::shared_ptr<AnyLayer> own;  // It is null for a layer of the library's.
    vector<std::shared_ptr<Blob<float>>> parameters;
    vector<int> bottom_ids;
    vector<int> top_ids;
  };

  explicit AnyNet(const NetParameter& param);
  AnyNet(const string& file, Phase phase, int level, const vector<string>* stages);
  explicit AnyNet(const std::shared_ptr<framework::Net>& net);
  AnyNet(const AnyNet&) = delete;
  AnyNet& operator=(const AnyNet&) = delete;
  virtual ~AnyNet() = default;

  const string& name() const;
  Phase phase() const;
  const vector<string>& layer_names() const { return layer_names_; }
  const vector<string>& blob_names() const;
  const vector<int>& input_blob_indices() const;
  const vector<int>& output_blob_indices() const;
  const Blobs& input_blobs() const { return inputs_; }
  const Blobs& output_blobs() const { return outputs_; }
  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  int num_outputs() const { return static_cast<int>(outputs_.size()); }
  const vector<int>& bottom_ids(int layer) const { return entries_.at(layer).bottom_ids; }
  const vector<int>& top_ids(int layer) const { return entries_.at(layer).top_ids; }
  const vector<Blobs>& bottom_vecs() const { return bottoms_; }
  const vector<Blobs>& top_vecs() const { return tops_; }
  const vector<float>& blob_loss_weights() const { return loss_weights_; }
  const Blobs& learnable_params() const { return learnable_; }
  const vector<float>& params_lr() const { return lr_mults_; }
  const vector<float>& params_weight_decay() const { return decay_mults_; }
  bool has_blob(const string& name) const { return FindBlob(name) >= 0; }
  bool has_layer(const string& name) const { return FindLayer(name) >= 0; }

  const Blobs& Forward(float* loss = nullptr);
  const Blobs& Forward(const Blobs& inputs, float* loss = nullptr);  // Copies these into the net's first.
  const Blobs& ForwardPrefilled(float* loss = nullptr) { return Forward(loss); }
  float ForwardFromTo(int start, int end);
  float ForwardFrom(int start) { return ForwardFromTo(start, last_layer()); }
  float ForwardTo(int end) { return ForwardFromTo(0, end); }
  void Backward() { BackwardFromTo(last_layer(), 0); }
  void BackwardFromTo(int start, int end);
  void BackwardFrom(int start) { BackwardFromTo(start, 0); }
  void BackwardTo(int end) { BackwardFromTo(last_layer(), end); }
  float ForwardBackward();
  void Reshape();
  void Update();
  void ClearParamDiffs();
  void set_debug_info(bool enabled);

  void CopyTrainedLayersFrom(const string& file);
  void CopyTrainedLayersFrom(const NetParameter& param);
  void CopyTrainedLayersFromBinaryProto(const string& file) { CopyTrainedLayersFrom(file); }
  void CopyTrainedLayersFromHDF5(const string& file) { CopyTrainedLayersFrom(file); }
  void ShareTrainedLayersWith(const AnyNet* other);
  void ToProto(NetParameter* param, bool write_diff = false) const;
  void ToHDF5(const string& file, bool write_diff = false) const;

  // Returns the same net in the library's own interface, for its precision and other options.
  const std::shared_ptr<framework::Net>& engine() const { return net_; }

 protected:
  int FindBlob(const string& name) const;  // These return -1 if there is none.
  int FindLayer(const string& name) const;

  vector<std::shared_ptr<Blob<float>>> own_blobs_;
  vector<LayerEntry> entries_;

 private:
  int last_layer() const { return static_cast<int>(entries_.size()) - 1; }
  void AddLayer(int id);

  std::shared_ptr<framework::Net> net_;
  vector<string> layer_names_;
  Blobs inputs_;
  Blobs outputs_;
  Blobs learnable_;
  vector<Blobs> bottoms_;
  vector<Blobs> tops_;
  vector<float> loss_weights_;
  vector<float> lr_mults_;
  vector<float> decay_mults_;
};

// Feeds a net's MemoryData layer.
class MemoryFeed {
 public:
  MemoryFeed(std::shared_ptr<framework::Net> net, int layer);

  void Reset(float* data, float* labels, int items);  // The arrays are neither copied nor transformed.
  void AddDatumVector(const vector<Datum>& datums);
  void AddMatVector(const vector<cv::Mat>& images, const vector<int>& labels);
  void set_batch_size(int size);

  int batch_size() const;
  int channels() const { return ItemSize(0); }
  int height() const { return ItemSize(1); }
  int width() const { return ItemSize(2); }

 private:
  int ItemSize(int axis) const;
  template <typename Images>
  void Add(const Images& images, const vector<int>& labels);

  std::shared_ptr<framework::Net> net_;
  int layer_;
  std::shared_ptr<Transformer> transformer_;
};

}  // namespace detail
}  // namespace caffe

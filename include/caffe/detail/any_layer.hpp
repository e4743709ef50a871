// What the library sees of a Layer, and how it lends its own layers to a program.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "caffe/blob.hpp"
#include "caffe/proto/caffe.pb.h"

namespace caffe {
namespace detail {

using Blobs = vector<Blob<float>*>;

class AnyLayer {
 public:
  explicit AnyLayer(const LayerParameter& param) : layer_param_(param), phase_(param.phase()) {}
  AnyLayer(const AnyLayer&) = delete;
  AnyLayer& operator=(const AnyLayer&) = delete;
  virtual ~AnyLayer() = default;

  virtual void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) {}
  virtual void Reshape(const Blobs& bottom, const Blobs& top) = 0;

  // These run a layer outside a net, or inside another layer. Forward returns the weighted loss.
  void SetUp(const Blobs& bottom, const Blobs& top);
  float Forward(const Blobs& bottom, const Blobs& top);
  void Backward(const Blobs& top, const vector<bool>& propagate_down, const Blobs& bottom);

  virtual const char* type() const { return ""; }
  const LayerParameter& layer_param() const { return layer_param_; }
  virtual void ToProto(LayerParameter* param, bool write_diff = false);

  // A count of -1 means any.
  virtual int ExactNumBottomBlobs() const { return -1; }
  virtual int MinBottomBlobs() const { return -1; }
  virtual int MaxBottomBlobs() const { return -1; }
  virtual int ExactNumTopBlobs() const { return -1; }
  virtual int MinTopBlobs() const { return -1; }
  virtual int MaxTopBlobs() const { return -1; }
  virtual bool EqualNumBottomTopBlobs() const { return false; }
  virtual bool AutoTopBlobs() const { return false; }  // A layer that says so counts as a loss.
  virtual bool AllowForceBackward(int /*bottom_index*/) const { return true; }
  virtual bool ShareInParallel() const { return false; }

  float loss(int top_index) const { return top_index < static_cast<int>(loss_.size()) ? loss_[top_index] : 0; }
  void set_loss(int top_index, float weight);
  bool param_propagate_down(int index) const {
    return index < static_cast<int>(param_propagate_down_.size()) && param_propagate_down_[index];
  }
  void set_param_propagate_down(int index, bool value);

 protected:
  virtual void Forward_cpu(const Blobs& bottom, const Blobs& top) = 0;
  virtual void Backward_cpu(const Blobs& top, const vector<bool>& propagate_down, const Blobs& bottom) = 0;
  virtual void Forward_gpu(const Blobs& bottom, const Blobs& top) { Forward_cpu(bottom, top); }
  virtual void Backward_gpu(const Blobs& top, const vector<bool>& propagate_down, const Blobs& bottom) {
    Backward_cpu(top, propagate_down, bottom);
  }

  LayerParameter layer_param_;
  Phase phase_;
  vector<bool> param_propagate_down_;
  vector<float> loss_;

 private:
  friend class HostedLayer;
  virtual Blobs parameters() const = 0;
};

using LayerMaker = std::function<std::shared_ptr<AnyLayer>(const LayerParameter&)>;
void RegisterLayerType(const string& type, const LayerMaker& maker);
vector<string> LayerTypes();
// Returns null unless the program or a plugin has registered the type through this interface.
std::shared_ptr<AnyLayer> MakeRegisteredLayer(const LayerParameter& param);

// Runs one of the library's layers on a program's blobs, as a net of its own.
class LoneLayer {
 public:
  LoneLayer(const LayerParameter& param, const Blobs& bottom, const Blobs& top);
  ~LoneLayer();

  const vector<std::shared_ptr<Blob<float>>>& parameters() const;
  void Reshape(const Blobs& bottom, const Blobs& top);
  void Forward(const Blobs& bottom, const Blobs& top);
  void Backward(const Blobs& top, const vector<bool>& propagate_down, const Blobs& bottom);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Returns the message in a field that a plugin has added to LayerParameter. It lasts as long as the process.
const google::protobuf::Message& ReadPluginField(const LayerParameter& param, const char* name,
                                                 const google::protobuf::Message* defaults);
bool HasPluginField(const LayerParameter& param, const char* name);

}  // namespace detail
}  // namespace caffe

// The parameters of a net: fp32 masters in Caffe's order and layout, side by side, a shared one stored once.
// Gradients lie in the same order in one allocation.
#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/net.hpp"
#include "framework/net/graph/parameter_table.hpp"

namespace framework {

class ParameterStore {
 public:
  struct Parameter {
    std::shared_ptr<Blob> blob;
    Net::ParameterId owner;
    std::optional<float> lr_mult;  // These are unset if no layer states them.
    std::optional<float> decay_mult;
    std::int64_t first_update = 0;
    float max_magnitude = INFINITY;
    std::int64_t start = 0;
    Shape shape;  // The declared shape, since a script can reshape the blob.
  };

  // Takes in the parameters of layers that are set up, and fills them. Those of layers that `source` has too are shared
  // with it instead.
  void Gather(const std::vector<std::shared_ptr<Layer>>& layers, const Net* source);
  void ShareWith(const Net& source);

  const std::vector<Parameter>& list() const { return parameters_; }
  std::int64_t flat_size() const { return flat_size_; }
  std::int64_t vectors_size() const;  // Returns the share of that size that parameters of one axis or none have.
  Net::ParameterId OwnerOf(Net::ParameterId id) const {
    return parameters_[uses_.at(id.layer).at(id.index).parameter].owner;
  }

  // Throws if a script has changed a parameter's size, which the layer's kernels would run past.
  void CheckSizes() const;
  void CheckSizesOf(int layer_id) const;
  void ClearGradients(Device device);
  // Returns the table for a kernel that changes every gradient.
  ParameterTable TableOfGradients(Device device);
  // Returns the table for a kernel that changes every weight and gradient.
  ParameterTable TableForUpdate(Device device);

 private:
  struct Use {
    int parameter;
    std::int64_t count;
  };

  void Register(int layer_id, int index, std::map<std::string, int>& by_name);
  std::vector<const Blob*> FindSources(const Net& source) const;
  void Place(const std::vector<const Blob*>& sources);
  void Initialize(const std::vector<const Blob*>& sources) const;
  void LinkSharers() const;
  ParameterTable Publish(Device device, bool with_weights);

  std::vector<std::shared_ptr<Layer>> layers_;
  std::vector<Parameter> parameters_;
  std::vector<std::vector<Use>> uses_;  // This is indexed by layer, and then by the layer's parameter.
  std::int64_t flat_size_ = 0;
  Table<ParameterEntry> gradient_table_;
  Table<ParameterEntry> update_table_;
};

}  // namespace framework

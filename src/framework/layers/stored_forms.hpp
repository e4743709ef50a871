// Layers whose parameters a weights file may hold in another form than the layer does.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "framework/io/weights.hpp"
#include "framework/layer.hpp"

namespace framework {

// A layer that several forks have, each with its own order, shapes or meaning of the blobs.
class AdaptsStoredLayer {
 public:
  virtual ~AdaptsStoredLayer() = default;

  // Rewrites what `file` has for the layer into the layer's own form. What it does not recognise stays as it is.
  virtual void Adapt(StoredLayer& stored, const std::filesystem::path& file) const = 0;
};

// Applies the layer's own adaptation, if it has one, and its `strict_dim`.
void AdaptToLayer(const Layer& layer, const std::filesystem::path& file, StoredLayer& stored);

// These help to write an adaptation. The first relabels a blob that has as many values as `shape`.
void Reinterpret(StoredBlob& stored, const Shape& shape);
StoredBlob ConstantBlob(const Shape& shape, float value);
void TransformValues(StoredBlob& stored, std::function<float(float)> function);

// A layer that makes another learn its outputs in units other than those that files hold.
class ScalesTargets {
 public:
  struct Units {
    std::string layer;  // It is empty if nothing is scaled.
    // The layer's outputs fall into equal runs, one for each of these.
    std::vector<float> sizes;
  };

  virtual ~ScalesTargets() = default;
  virtual Units units() const = 0;
};

// Converts the parameters of a net's layers between their units in memory and in a file.
class StoredUnits {
 public:
  explicit StoredUnits(const std::vector<std::shared_ptr<Layer>>& layers);

  void FromFile(const Blob& parameter, std::span<float> values) const;
  // Returns the parameter itself, or a converted copy that lives as long as this object.
  const Blob* ForFile(const Blob* parameter);

 private:
  std::map<const Blob*, std::vector<float>> sizes_;
  std::map<const Blob*, Blob> copies_;
};

}  // namespace framework

// Reads and writes weights files, as .caffemodel and as HDF5, independently of any net.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "caffe.pb.h"
#include "framework/blob.hpp"
#include "framework/io/blob_proto.hpp"

namespace framework {

struct StoredBlob {
  StoredShape shape;
  // Fills an array of that shape, or throws if the values are damaged. A blob that is not read is never checked.
  std::function<void(std::span<float>)> read;
};

using StoredTransform = caffe::TransformationParameter;  // The preprocessing of a data layer.

struct StoredLayer {
  std::string name;
  std::map<int, StoredBlob> blobs;  // By index. An HDF5 file omits the blobs that another layer owns.
  std::optional<StoredTransform> transform;
  // The layer's other messages, unparsed, by their field numbers. These show which fork wrote a .caffemodel.
  std::map<int, std::string> settings;
};

// Detects the file's format from its content.
std::vector<StoredLayer> ReadWeights(const std::filesystem::path& file);
std::vector<StoredLayer> ReadCaffemodel(const std::filesystem::path& file);
std::vector<StoredLayer> ReadHdf5Weights(const std::filesystem::path& file);

// Returns the preprocessing of the net's images. Of several data layers, the first that has a mean serves those.
std::optional<StoredTransform> FindImageTransform(const std::vector<StoredLayer>& layers);

struct LayerToSave {
  struct Parameter {
    const Blob* blob = nullptr;
    bool owned = true;  // False if the parameter shares the storage of an earlier one.
  };

  const caffe::LayerParameter* param = nullptr;
  std::vector<Parameter> parameters;
  const StoredTransform* transform = nullptr;
};

// Has each layer record its own preprocessing. If none has any, the first records `inherited`.
void AttachTransforms(std::vector<LayerToSave>& layers, const std::optional<StoredTransform>& inherited);

// Both functions write the file atomically.
void WriteCaffemodel(const std::filesystem::path& file, const std::string& net_name,
                     const std::vector<LayerToSave>& layers, bool with_diffs);
void WriteHdf5Weights(const std::filesystem::path& file, const std::vector<LayerToSave>& layers, bool with_diffs);

}  // namespace framework

// Weights files, as .caffemodel and as HDF5, without regard to any net.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "caffe.pb.h"
#include "framework/blob.hpp"
#include "framework/io/blob_proto.hpp"

namespace framework {

struct StoredBlob {
  StoredShape shape;
  // Fills an array of that shape, or throws if the values are damaged. Blobs that nobody wants are never checked.
  std::function<void(std::span<float>)> read;
};

struct StoredLayer {
  std::string name;
  std::map<int, StoredBlob> blobs;  // By index. An HDF5 file leaves out those that another layer owns.
};

// Tells the kind of file by its content.
std::vector<StoredLayer> ReadWeights(const std::filesystem::path& file);
std::vector<StoredLayer> ReadCaffemodel(const std::filesystem::path& file);
std::vector<StoredLayer> ReadHdf5Weights(const std::filesystem::path& file);

struct LayerToSave {
  struct Parameter {
    const Blob* blob = nullptr;
    bool owned = true;  // False if it is shared, and an earlier one has the same storage.
  };

  const caffe::LayerParameter* param = nullptr;
  std::vector<Parameter> parameters;
};

// Both are atomic.
void WriteCaffemodel(const std::filesystem::path& file, const std::string& net_name,
                     const std::vector<LayerToSave>& layers, bool with_diffs);
void WriteHdf5Weights(const std::filesystem::path& file, const std::vector<LayerToSave>& layers, bool with_diffs);

}  // namespace framework

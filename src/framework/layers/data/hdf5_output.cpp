// HDF5Output appends its two bottoms to the datasets "data" and "label" of an HDF5 file, on every forward pass. It runs
// on the host.
#include <algorithm>
#include <memory>

#include "framework/core/ranks.hpp"
#include "framework/io/files.hpp"
#include "framework/io/hdf5_appender.hpp"
#include "framework/layer.hpp"

namespace framework {
namespace {

class HDF5OutputLayer final : public Layer {
  Sharding sharding() override { return Sharding::kInOrder; }
  Arity arity() const override { return Arity::Exactly(2, 0); }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const std::string& name = param().hdf5_output_param().file_name();
    if (name.empty()) FailField("hdf5_output_param.file_name", " is missing; name the file to write");
    PrepareOutputFolder(name);
    path_ = std::filesystem::absolute(IsFirstRank() ? name : Text(name, ".rank", CurrentRanks().rank));
  }

  void Reshape(const Blobs& bottom, const Blobs& /*top*/) override {
    if (bottom[0]->num() == bottom[1]->num()) return;
    Fail(Describe(bottom, 0), " and ", Describe(bottom, 1), " differ in their first axis; give a label for each item");
  }

  void Forward_cpu(const Blobs& bottom, const Blobs& /*top*/) override {
    if (!file_) file_ = hdf5::Appender::For(path_);
    file_->Append({RowsOf("data", *bottom[0]), RowsOf("label", *bottom[1])});
  }

  // Pads the shape to four axes, as Caffe's datasets have.
  static hdf5::Appender::Rows RowsOf(const char* dataset, const Blob& blob) {
    Shape shape = blob.shape();
    shape.resize(std::max<std::size_t>(shape.size(), 4), 1);
    return {dataset, shape, blob.values()};
  }

  std::filesystem::path path_;
  std::shared_ptr<hdf5::Appender> file_;
};

REGISTER_LAYER("HDF5Output", HDF5OutputLayer);

}  // namespace
}  // namespace framework

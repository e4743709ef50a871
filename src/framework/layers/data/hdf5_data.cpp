// HDF5Data serves batches from a list of HDF5 files. Each top gets the rows of the dataset that has the top's name.
#include <glog/logging.h>

#include "framework/data/hdf5_source.hpp"
#include "framework/layers/data/fields.hpp"
#include "framework/layers/data/prefetching_layer.hpp"

namespace framework {
namespace {

class HDF5DataLayer final : public PrefetchingLayer {
  Feed Open() override {
    const caffe::HDF5DataParameter& settings = param().hdf5_data_param();
    if (param().has_transform_param()) {
      FailField("transform_param", " is not applied to HDF5 data; store transformed values, or add a Power layer");
    }
    const std::filesystem::path list =
        SourceField(*this, "hdf5_data_param", settings.source(), "a text file that lists the HDF5 files");
    if (settings.batch_size() == 0) {
      FailField("hdf5_data_param.batch_size", settings.has_batch_size() ? " is 0" : " is missing", "; use 1 or more");
    }
    Hdf5Table table(list, {param().top().begin(), param().top().end()});
    LOG(INFO) << "Found " << table.rows() << " items in the HDF5 files of " << list.string();
    const Hdf5Source::Options options{.shuffle_seed = settings.shuffle() ? std::optional(seed()) : std::nullopt};
    return {std::make_unique<Hdf5Source>(std::move(table), options), settings.batch_size()};
  }
};

REGISTER_LAYER("HDF5Data", HDF5DataLayer);

}  // namespace
}  // namespace framework

#include "tests/support/training.hpp"

#include "tests/support/files.hpp"
#include "tests/support/hdf5.hpp"

namespace framework::test {
namespace {

constexpr char kNet[] = R"(name: "Small"
layer { name: "data" type: "HDF5Data" top: "data" top: "label" include { phase: TRAIN }
        hdf5_data_param { source: "data.txt" batch_size: 8 shuffle: true } }
layer { name: "data" type: "HDF5Data" top: "data" top: "label" include { phase: TEST }
        hdf5_data_param { source: "data.txt" batch_size: 8 } }
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv"
        convolution_param { num_output: 8 kernel_size: 3 bias_term: false weight_filler { type: "msra" } } }
layer { name: "norm" type: "BatchNorm" bottom: "conv" top: "conv" batch_norm_param { moving_average_fraction: 0.8 } }
layer { name: "scale" type: "Scale" bottom: "conv" top: "conv" scale_param { bias_term: true } }
layer { name: "relu" type: "ReLU" bottom: "conv" top: "conv" }
layer { name: "drop" type: "Dropout" bottom: "conv" top: "conv" dropout_param { dropout_ratio: 0.25 } }
layer { name: "dense" type: "InnerProduct" bottom: "conv" top: "scores"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "accuracy" type: "Accuracy" bottom: "scores" bottom: "label" top: "accuracy" include { phase: TEST } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "scores" bottom: "label" top: "loss" }
)";

}  // namespace

void WriteTrainingFiles() {
  constexpr int kItems = 50;
  constexpr int kPixels = 16;
  Tensor data = Uniform({kItems, 1, 4, 4}, 0);
  Tensor labels = Filled({kItems}, 0);
  for (int item = 0; item < kItems; ++item) {
    labels.values[item] = static_cast<float>(item % 2);
    for (int pixel = 0; pixel < kPixels; ++pixel) data.values[item * kPixels + pixel] += item % 2 == 0 ? -1 : 1;
  }
  WriteHdf5("data.h5", {{"data", data}, {"label", labels}});
  WriteFile("data.txt", "data.h5\n");
  WriteFile("net.prototxt", kNet);
}

}  // namespace framework::test

#include "framework/layers/unread_settings.hpp"

namespace framework {

const std::map<std::string, std::vector<std::string>>& SharedSettings() {
  static const std::map<std::string, std::vector<std::string>> kSettings = {
      {"AbsVal", {}},
      {"AnnotatedData", {"data", "transform"}},
      {"Axpy", {}},
      {"BatchReindex", {}},
      {"BNLL", {}},
      {"ConvolutionDepthwise", {"convolution"}},
      {"Data", {"transform"}},
      {"Deconvolution", {"convolution"}},
      {"DepthwiseConvolution", {"convolution"}},
      {"EuclideanLoss", {}},
      {"Filter", {}},
      {"HDF5Data", {"transform"}},
      {"Im2col", {"convolution"}},
      {"ImageData", {"transform"}},
      {"LSTM", {"recurrent"}},
      {"MemoryData", {"transform"}},
      {"MILFrameLoss", {"frame_loss"}},
      {"Mish", {}},
      {"MultiLabelImageData", {"transform"}},
      {"MultinomialLogisticLoss", {}},
      {"Normalize", {"norm"}},
      {"Proposal", {"python"}},
      {"ReLU6", {"relu"}},
      {"RNN", {"recurrent"}},
      {"SigmoidCrossEntropyLoss", {}},
      {"Silence", {}},
      {"SoftmaxWithLoss", {"softmax"}},
      {"Split", {}},
      {"WindowData", {"transform"}},
  };
  return kSettings;
}

}  // namespace framework

#include "framework/layers/unread_settings.hpp"

namespace framework {

const std::map<std::string, std::vector<std::string>>& SharedSettings() {
  static const std::map<std::string, std::vector<std::string>> kSettings = {
      {"AbsVal", {}},
      {"AnnotatedData", {"data", "transform"}},
      {"Axpy", {}},
      {"BatchReindex", {}},
      {"BlockGradient", {}},
      {"BNLL", {}},
      {"BoxLabels", {}},
      {"BroadcastEltwise", {"eltwise"}},
      {"ConvolutionDepthwise", {"convolution"}},
      {"Data", {"transform"}},
      {"Deconvolution", {"convolution"}},
      {"DepthwiseConvolution", {"convolution"}},
      {"DetectionRows", {"detection_output"}},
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
      {"RecordData", {"annotated_data", "transform"}},
      {"ReLU6", {"relu"}},
      {"RNN", {"recurrent"}},
      {"SampleLike", {}},
      {"SigmoidCrossEntropyLoss", {}},
      {"Silence", {}},
      {"SoftmaxWithLoss", {"softmax"}},
      {"Split", {}},
      {"WindowData", {"transform"}},
  };
  return kSettings;
}

}  // namespace framework

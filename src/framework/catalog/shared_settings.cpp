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
      {"ChannelNorm", {}},
      {"Convolution3D", {"convolution"}},
      {"ConvolutionDepthwise", {"convolution"}},
      {"CTCGreedyDecoder", {"ctc_decoder"}},
      {"Data", {"transform"}},
      {"Deconvolution", {"convolution"}},
      {"DenseImageData", {"transform"}},
      {"DepthwiseConvolution", {"convolution"}},
      {"DetectionRows", {"detection_output"}},
      {"EuclideanLoss", {}},
      {"Filter", {}},
      {"HDF5Data", {"transform"}},
      {"Im2col", {"convolution"}},
      {"ImageData", {"transform"}},
      {"ImageLabelmapData", {"image_data", "transform"}},
      {"ImageSegData", {"image_data", "transform"}},
      {"LSTM", {"recurrent"}},
      {"Lstm", {"recurrent"}},
      {"MemoryData", {"transform"}},
      {"MILFrameLoss", {"frame_loss"}},
      {"Mish", {}},
      {"MultiLabelImageData", {"transform"}},
      {"MultinomialLogisticLoss", {}},
      {"Normalize", {"norm"}},
      {"Proposal", {"python"}},
      {"Python", {"proposal", "proposal_target"}},
      {"RecordData", {"annotated_data", "transform"}},
      {"ReLU6", {"relu"}},
      {"RNN", {"recurrent"}},
      {"SampleLike", {}},
      {"ScaledBatchNorm", {"batch_norm"}},
      {"SigmoidCrossEntropyLoss", {}},
      {"Silence", {}},
      {"SoftmaxWithLoss", {"softmax"}},
      {"Split", {}},
      {"VideoData", {"transform"}},
      {"WarpCTCLoss", {"ctc_loss"}},
      {"WindowData", {"transform"}},
      {"Yolov2DetectionOutput", {"yolo_detection_output"}},
  };
  return kSettings;
}

}  // namespace framework

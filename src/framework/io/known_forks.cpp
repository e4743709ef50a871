#include "framework/io/known_forks.hpp"

#include <algorithm>
#include <vector>

#include "framework/error.hpp"
#include "framework/io/folded_name.hpp"

namespace framework {
namespace {

struct Fork {
  std::string_view name;
  std::vector<std::string_view> words;
};

// "MultiStageMeanfield", "MULTI_STAGE_MEANFIELD" and "multi_stage_meanfield_param" all give the same.
std::string Folded(std::string_view name) {
  constexpr std::string_view kEnding = "_param";
  if (name.ends_with(kEnding)) name.remove_suffix(kEnding.size());
  return FoldedName(name);
}

const std::vector<Fork>& Forks() {
  static const std::vector<Fork> kForks = {
      {"C3D 1.0 (facebookarchive/C3D)", {"CONVOLUTION3D", "POOLING3D", "DECONVOLUTION3D", "kernel_depth"}},
      {"C3D 1.1 (facebookarchive/C3D)", {"use_image", "sampling_rate", "use_temporal_jitter"}},
      {"caffe-windows (happynear/caffe-windows)",
       {"ChannelScale", "InnerDistance", "GeneralContrastiveLoss", "GeneralTripletLoss", "LabelSpecificRescale",
        "LabelSpecificMargin", "GlobalLSEMargin"}},
      {"CRF-RNN (torrvision/caffe)", {"MultiStageMeanfield"}},
      {"DeepLab (TheLegendAli/DeepLab-Context)", {"DenseCRF", "MatRead", "MatWrite"}},
      {"FlowNet (lmb-freiburg/flownet2)",
       {"CustomData", "DataAugmentation", "augmentation_param", "FloData", "FlowAugmentation",
        "GenerateAugmentationParameters", "Mean"}},
      {"Intel Caffe (intel/caffe)", {"stagelr", "stageiter", "MKLDNN"}},
      {"LiteFlowNet (twhui/LiteFlowNet)", {"Grid", "Warp", "NegSquare", "ExpMax"}},
      {"MobileNet-YOLO (eric612/MobileNet-YOLO)",
       {"Yolov3", "RegionLoss", "AssistedExcitation", "yolo_data_type", "yolo_data_jitter", "gaussian_box"}},
      {"MS-CNN and Cascade R-CNN (zhaoweicai/cascade-rcnn)",
       {"BoxGroupOutput", "BoxOutput", "DecodeBBox", "bbox_reg_param", "pad_ratio", "DetectionData"}},
      {"NVCaffe (NVIDIA/caffe)",
       {"DetectNetTransformation", "detectnet_groundtruth_param", "detectnet_augmentation_param",
        "img_rand_resize_lower", "img_rand_resize_upper", "larc", "rampup_interval"}},
      {"person search (ShuangLI59/person_search)", {"LabeledMatching", "UnlabeledMatching"}},
      {"SqueezeDet (kvmanohar22/caffe)", {"BboxData", "SqueezeDetLoss", "squeezedet_param"}},
      {"TextBoxes++ (MhLiao/TextBoxes_plusplus)", {"use_polygon"}},
      {"Vitis AI (Xilinx/Vitis-AI)", {"FixedNeuron", "ConvolutionFixed", "InnerProductFixed", "fixed_param"}},
  };
  return kForks;
}

}  // namespace

std::string ForkRemedy(std::string_view name) {
  const std::string folded = Folded(name);
  for (const Fork& fork : Forks()) {
    if (std::ranges::none_of(fork.words, [&](std::string_view word) { return Folded(word) == folded; })) continue;
    return Text("; it comes from ", fork.name, ", and is not supported; docs/forks.md lists what is");
  }
  return "";
}

}  // namespace framework

// The flags of `caffe darknet`, in Darknet's spellings.
#pragma once

#include <gflags/gflags.h>

#include <string>
#include <vector>

DECLARE_double(thresh);
DECLARE_double(nms);
DECLARE_string(skipclasses);
DECLARE_double(iou_thresh);
DECLARE_int32(points);
DECLARE_bool(letter_box);
DECLARE_bool(ext_output);
DECLARE_string(out);
DECLARE_bool(save_labels);
DECLARE_string(out_filename);
DECLARE_string(prefix);
DECLARE_string(json_file_output);
DECLARE_bool(dontdraw_bbox);
DECLARE_int32(time_limit_sec);
DECLARE_bool(benchmark);
DECLARE_int32(c);
DECLARE_bool(map);
DECLARE_int32(mAP_epochs);
DECLARE_bool(topk);
DECLARE_bool(clear);
DECLARE_int32(saveweights);
DECLARE_string(chart);
DECLARE_bool(show_imgs);
DECLARE_int32(random_seed);
DECLARE_int32(num_of_clusters);
DECLARE_int32(width);
DECLARE_int32(height);
DECLARE_int32(t);
DECLARE_int32(mjpeg_port);

namespace framework::tools {

std::vector<std::string> DarknetFlagNames();

// Removes tabs and line ends from the arguments, and gives each flag the spelling that is defined, whatever its case,
// dashes and underscores. Throws for a flag that asks for a window or a port.
std::vector<std::string> RespellDarknetArguments(std::vector<std::string> arguments);

// Checks the flags' values, and applies those that concern every action. Only training takes several GPUs.
void ApplyDarknetFlags(bool trains);

}  // namespace framework::tools

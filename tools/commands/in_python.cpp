// Declares the flags and help of the commands that are implemented in python/caffe.
#include <gflags/gflags.h>

#include "framework/layer.hpp"
#include "tools/cli/python_command.hpp"
#include "tools/commands/commands.hpp"

DEFINE_string(output, "", "the file to write");
DEFINE_string(blobs, "", "the blobs to put out instead of the net's own, separated by commas");
DEFINE_bool(heads_only, false, "leave out the detections of a YOLO, whose operators OpenCV lacks");
DEFINE_bool(check, true, "compare with ONNX Runtime first; --nocheck does not");
DEFINE_string(rankdir, "TB", "the way that data flows: TB, LR, BT or RL");
DEFINE_bool(display_lrm, false, "show each parameter's lr_mult");
DEFINE_string(csv, "", "the file for the table of values");
DEFINE_int32(top, 3, "how many frames to give for each image");
DEFINE_bool(json, false, "print a line of JSON for each image");
DEFINE_string(boxes, "", "the folder of the images' .bb files (default: each image's own)");
DEFINE_string(subset, "", "take only the images that this JSON file of imSitu names, from one folder");
DEFINE_string(imsitu, "", "write every verb's frame to this file, for imSitu's eval.py, in place of printing");

namespace framework::tools {

Command SituateCommand() {
  return {.name = "situate",
          .summary = "Says what is happening in images, and who or what takes part",
          .usage = "--model MODEL [FLAGS] IMAGES...",
          .details =
              "MODEL is a folder that data/prepare_imsitu.py has written, in which the latest weights are used, or a\n"
              "net with a MILFrameLoss. IMAGES are files or folders. They get the preprocessing of training.",
          .required_flags = {"model"},
          .optional_flags = {"weights", "top", "json", "boxes", "draw", "subset", "imsitu", "mean", "scale", "gpu",
                             "cpu", "threads", "precision", "plugin"},
          .min_operands = 1,
          .max_operands = kUnlimited,
          .run_on = [](const Operands& images) { RunInPython(SituateCommand(), images); }};
}

Command ExportCommand() {
  return {
      .name = "export",
      .summary = "Writes a trained net as ONNX, and checks it with ONNX Runtime",
      .usage = "--model FILE --weights FILE --output FILE.onnx",
      .details =
          "Data layers become inputs, of their own shapes or of --shape, and losses are left out.\n"
          "A YOLO gains the output \"detections\".",
      .required_flags = {"model", "output"},
      .optional_flags = {"weights", "shape", "blobs", "threshold", "heads_only", "check", "level", "stage", "plugin"},
      .run = [] { RunInPython(ExportCommand(), {}); }};
}

Command DrawCommand() {
  return {
      .name = "draw",
      .summary = "Draws a net with its shapes, through Graphviz",
      .usage = "--model FILE --output FILE.svg",
      .details =
          "The output's extension is its format, such as .svg, .png, .pdf or .dot. The two files may also be given\n"
          "without their flags. Unless --phase is given, both phases of a prototxt are drawn.",
      .optional_flags = {"model", "output", "shape", "rankdir", "display_lrm", "phase", "level", "stage", "plugin"},
      .max_operands = 2,
      .run_on = [](const Operands& files) { RunInPython(DrawCommand(), files); }};
}

Command PlotCommand() {
  return {
      .name = "plot",
      .summary = "Draws the loss, accuracy and learning rate in training logs, and writes them as CSV",
      .usage = "LOG... [--output FILE.png] [--csv FILE.csv]",
      .details =
          "It reads the logs of Demitasse, Caffe and Darknet. The output's extension is its format, such as .png,\n"
          ".svg or .pdf. With neither flag, train.log gives train.log.png and train.log.csv in the working directory.",
      .optional_flags = {"output", "csv"},
      .min_operands = 1,
      .max_operands = kUnlimited,
      .run_on = [](const Operands& logs) { RunInPython(PlotCommand(), logs); }};
}

}  // namespace framework::tools

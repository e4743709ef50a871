// Declares the flags and help of the commands that are implemented in python/caffe.
#include <gflags/gflags.h>

#include "framework/layer.hpp"
#include "tools/cli/python_command.hpp"
#include "tools/commands/commands.hpp"

DEFINE_string(output, "", "the file or folder to write");
DEFINE_string(blobs, "", "the blobs to put out instead of the net's own, separated by commas");
DEFINE_bool(heads_only, false, "leave out the detections of a YOLO, whose operators OpenCV lacks");
DEFINE_bool(check, true, "compare with ONNX Runtime first; --nocheck does not");
DEFINE_string(rankdir, "TB", "the way that data flows: TB, LR, BT or RL");
DEFINE_bool(display_lrm, false, "show each parameter's lr_mult");
DEFINE_string(csv, "", "the file for the table of values, as CSV");
DEFINE_int32(top, 0, "how many answers to give for each image (default: 5 classes, or 3 frames)");
DEFINE_bool(json, false, "print a line of JSON for each image");
DEFINE_string(boxes, "", "the folder of the images' .bb files (default: each image's own)");
DEFINE_string(subset, "", "take only the images that this JSON file of imSitu names, from one folder");
DEFINE_string(imsitu, "", "write every verb's frame to this file, for imSitu's eval.py, in place of printing");
DEFINE_bool(preprocess, false, "take RGB pixels from 0 to 255, and apply the model's mean and scale inside the export");
DEFINE_string(from, "", "the pretrained net: an ONNX file, a model's folder, a prototxt or a timm ResNet's name");
DEFINE_int32(epochs, 10, "how often to go through the training images");
DEFINE_int32(batch_size, 0, "images in a batch (default: 32)");
DEFINE_int32(image_size, 0, "the side of the net's input (default: the base's, or less for tiny images)");
DEFINE_double(lr, 0, "the highest learning rate (default: by the kind of net)");
DEFINE_string(std, "", "what to divide the pixels by after the mean: one value, or one for each channel");
DEFINE_bool(flip, true, "mirror half of the training images; --noflip suits text and digits");
DEFINE_string(data, "", "a folder that has Fashion-MNIST's four files, or is to get them (default: the user's cache)");
DEFINE_string(url, "", "the address of a folder to download them from (default: that of their authors)");

namespace framework::tools {

Command DemoCommand() {
  return {.name = "demo",
          .summary = "Trains LeNet on Fashion-MNIST, and scores it",
          .usage = "[--output FOLDER]",
          .details =
              "It downloads the data unless a copy is there, and shows each command as it runs it. The databases,\n"
              "the net, the solver and the weights stay in the folder lenet_demo, or in that of --output.",
          .optional_flags = {"output", "data", "url", "iterations", "gpu", "cpu", "threads"},
          .run = [] { RunInPython(DemoCommand(), {}); }};
}

Command FinetuneCommand() {
  return {.name = "finetune",
          .summary = "Trains a pretrained net to tell your own classes of images apart",
          .usage = "FOLDER [--from BASE] [--output MODEL] [--epochs N]",
          .details =
              "FOLDER has a folder of images for each class, or folders train and val that have those. The result is\n"
              "the folder MODEL (default: tuned), which `caffe classify` takes. The default BASE is\n"
              "timm/resnet18.a1_in1k, from the Hugging Face hub. --mean, --std, --scale and --rgb together replace\n"
              "the base's own preprocessing.",
          .optional_flags = {"from", "weights", "output", "overwrite", "epochs", "batch_size", "image_size", "lr",
                             "flip", "mean", "std", "scale", "rgb", "gpu", "cpu", "threads", "precision", "plugin"},
          .min_operands = 1,
          .max_operands = 1,
          .run_on = [](const Operands& folder) { RunInPython(FinetuneCommand(), folder); }};
}

Command ClassifyCommand() {
  return {.name = "classify",
          .summary = "Says which classes images belong to",
          .usage = "--model MODEL [FLAGS] IMAGES...",
          .details =
              "MODEL is a folder such as `caffe finetune` writes, or a net with --weights. IMAGES are files or\n"
              "folders. Each of an image's best classes is printed as a line of JSON, or with --csv goes into a\n"
              "table, for which - is the standard output. --mean, --std, --scale and --rgb together replace the\n"
              "model's own.",
          .required_flags = {"model"},
          .optional_flags = {"weights", "labels", "top", "csv", "batch_size", "mean", "std", "scale", "rgb", "gpu",
                             "cpu", "threads", "precision", "plugin"},
          .min_operands = 1,
          .max_operands = kUnlimited,
          .run_on = [](const Operands& images) { RunInPython(ClassifyCommand(), images); }};
}

Command ImportCommand() {
  return {.name = "import",
          .summary = "Turns an ONNX model into a prototxt and its weights, and checks them with ONNX Runtime",
          .usage = "--model FILE.onnx --output FILE.prototxt",
          .details = "The weights go beside the prototxt, as FILE.caffemodel.",
          .required_flags = {"model", "output"},
          .optional_flags = {"shape", "blobs", "check", "overwrite"},
          .run = [] { RunInPython(ImportCommand(), {}); }};
}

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
  return {.name = "export",
          .summary = "Writes a trained net as ONNX, and checks it with ONNX Runtime",
          .usage = "--model FILE --weights FILE --output FILE.onnx",
          .details =
              "Data layers become inputs, of their own shapes or of --shape, and losses are left out.\n"
              "A YOLO gains the output \"detections\". A model's folder as --model needs no --weights.",
          .required_flags = {"model", "output"},
          .optional_flags = {"weights", "shape", "blobs", "threshold", "heads_only", "preprocess", "check", "level",
                             "stage", "plugin"},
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

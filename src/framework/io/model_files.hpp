// Finds the files of a model. A model is a net with its weights, or a folder that holds those and its class names and
// preprocessing.
#pragma once

#include <filesystem>

#include "caffe.pb.h"
#include "framework/error.hpp"

namespace framework {

// A path is empty if the model has no such file.
struct ModelFiles {
  std::filesystem::path net;
  std::filesystem::path weights;
  std::filesystem::path labels;
  std::filesystem::path preprocessing;
};

// `model` is a folder, or a net's file. `weights` stands in for a folder's own, unless it is empty. A folder that
// leaves a choice between several nets or runs is an error, and so is one without weights.
ModelFiles FindModelFiles(const std::filesystem::path& model, const std::filesystem::path& weights = {});

// Reads the fields of a transform_param, which may have no random step. Returns where they were written.
Origin ReadPreprocessing(const std::filesystem::path& file, caffe::TransformationParameter& transform);

}  // namespace framework

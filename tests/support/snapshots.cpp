#include "tests/support/snapshots.hpp"

#include <stdexcept>

#include "caffe.pb.h"
#include "framework/error.hpp"
#include "tests/support/files.hpp"
#include "tests/support/hdf5.hpp"

namespace framework::test {
namespace {

template <class Message>
Message Parse(const std::filesystem::path& file) {
  Message message;
  if (!message.ParseFromString(ReadFile(file))) throw std::runtime_error("cannot parse " + file.string());
  return message;
}

Tensor ToTensor(const caffe::BlobProto& blob) {
  return {{blob.shape().dim().begin(), blob.shape().dim().end()}, {blob.data().begin(), blob.data().end()}};
}

}  // namespace

Tensors ReadSnapshot(const std::filesystem::path& file) {
  if (file.extension() == ".h5") return ReadHdf5(file).arrays;
  Tensors arrays;
  if (file.extension() == ".solverstate") {
    const auto state = Parse<caffe::SolverState>(file);
    arrays["iter"] = Filled({1}, static_cast<float>(state.iter()));
    arrays["current_step"] = Filled({1}, static_cast<float>(state.current_step()));
    for (int i = 0; i < state.history_size(); ++i) arrays[Text("history/", i)] = ToTensor(state.history(i));
    return arrays;
  }
  const auto net = Parse<caffe::NetParameter>(file);
  for (const caffe::LayerParameter& layer : net.layer()) {
    for (int i = 0; i < layer.blobs_size(); ++i) arrays[Text("data/", layer.name(), '/', i)] = ToTensor(layer.blobs(i));
  }
  return arrays;
}

}  // namespace framework::test

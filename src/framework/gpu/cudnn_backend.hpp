// A thin wrapper round cuDNN's graph API: descriptors, and the engines that can run a graph of operations.
#pragma once

#include <cudnn.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "framework/format.hpp"
#include "framework/shape.hpp"

namespace framework::gpu::cudnn {

std::size_t Version();

// Copies share the descriptor, which keeps alive the others that it refers to.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  template <class T>
  Descriptor& Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const T& value) {
    return SetArray(name, type, 1, static_cast<const void*>(&value));
  }
  Descriptor& Set(cudnnBackendAttributeName_t name, std::span<const std::int64_t> values);
  Descriptor& Set(cudnnBackendAttributeName_t name, std::span<const Descriptor> others);
  Descriptor& Set(cudnnBackendAttributeName_t name, const Descriptor& other) { return Set(name, std::span(&other, 1)); }
  Descriptor& SetArray(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::size_t count,
                       const void* values);

  bool TryFinalize();  // Returns false if cuDNN does not support what is described.
  Descriptor& Finalize();

  // Returns how many values there were, at most `room`.
  std::size_t Get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::size_t room,
                  void* values) const;
  cudnnBackendDescriptor_t get() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// `shape` is in the order (N, C, ...) whatever the layout. Its address has to be a multiple of 16. A virtual
// tensor passes from one operation to the next, and has no address.
Descriptor Tensor(std::int64_t id, const Shape& shape, Format format, bool is_virtual = false);

// The addresses of a graph's inputs and outputs alike, in the order of their ids.
using Tensors = std::span<const void* const>;

// One way to run a graph, ready for use.
class Engine {
 public:
  explicit Engine(Descriptor plan);

  std::size_t workspace_bytes() const { return workspace_bytes_; }
  void Run(Tensors tensors, void* workspace) const;

 private:
  Descriptor plan_;
  std::size_t workspace_bytes_ = 0;
};

// The engines that cuDNN offers for a graph, best guess first. Those that compile at run time, which takes a second or
// more, come last.
class EngineList {
 public:
  // Without `tensor_cores`, it lists only engines that keep fp32's accuracy. `device_profile`, a card's description in
  // cuDNN's JSON, stands in for the current GPU: engines can then be built, but not run.
  EngineList(std::span<const Descriptor> operations, bool tensor_cores, const std::string& device_profile = "");

  std::size_t size() const { return configurations_.size(); }
  std::size_t precompiled() const { return precompiled_; }
  std::optional<Engine> Build(std::size_t index) const;  // Even a listed engine may fail to build.

 private:
  std::optional<Descriptor> device_;
  Descriptor graph_{CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR};
  std::vector<Descriptor> configurations_;
  std::size_t precompiled_ = 0;
};

}  // namespace framework::gpu::cudnn

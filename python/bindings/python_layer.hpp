// Layers that are written in Python. They run on the host, whatever the device.
#pragma once

#include "framework/layer.hpp"
#include "python/bindings/threads.hpp"

namespace framework::python {

// Registers the layer type "Python".
void RegisterPythonLayer();

// Returns the caffe._python_layer.Adapter of a Python layer, or None for any other layer. The caller owns it from now
// on. Users' layers often refer to their net, and the garbage collector cannot see a cycle through native code.
nb::object TakeAdapter(Layer& layer);

// Marks Python code that runs in the middle of a net's pass. Such code must not run or plan the same net.
class ReentryGuard {
 public:
  explicit ReentryGuard(const LayerContext& net);
  ReentryGuard(const ReentryGuard&) = delete;
  ReentryGuard& operator=(const ReentryGuard&) = delete;
  ~ReentryGuard();

  // Throws an Error if this thread is inside a guard for the net.
  static void ThrowIfActive(const LayerContext& net);
};

}  // namespace framework::python

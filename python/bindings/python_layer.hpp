// Layers that are written in Python. They run on the host, whatever the device.
#pragma once

#include "framework/layer.hpp"
#include "python/bindings/threads.hpp"

namespace framework::python {

// Makes this the layer type "Python".
void RegisterPythonLayer();

// The caffe._python_layer.Adapter of a Python layer, or None for any other layer. The caller keeps it alive from now
// on: the garbage collector cannot see what native code holds, and users' layers may well refer to their net.
nb::object TakeAdapter(Layer& layer);

// Marks Python code that runs in the middle of a net's pass, which the net may not be made to start again.
class MidPass {
 public:
  explicit MidPass(const LayerContext& net);
  MidPass(const MidPass&) = delete;
  MidPass& operator=(const MidPass&) = delete;
  ~MidPass();

  static void Forbid(const LayerContext& net);  // Throws if this thread is in such code.
};

}  // namespace framework::python

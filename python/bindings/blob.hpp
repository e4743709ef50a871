// A blob as Python holds it.
#pragma once

#include <memory>

#include "framework/blob.hpp"
#include "python/bindings/threads.hpp"

namespace framework::python {

struct BlobHandle {
  std::shared_ptr<Blob> blob;  // The lock guards both this pointer and the blob.
  std::shared_ptr<NetLock> lock;
};

void BindBlob(nb::module_& module);

}  // namespace framework::python

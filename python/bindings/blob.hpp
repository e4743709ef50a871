// A blob as Python holds it.
#pragma once

#include <memory>

#include "framework/blob.hpp"
#include "framework/net.hpp"
#include "python/bindings/threads.hpp"

namespace framework::python {

struct BlobHandle {
  std::shared_ptr<Blob> blob;  // The lock guards both this pointer and the blob.
  std::shared_ptr<NetLock> lock;
  // For a blob of a net that keeps its blobs on demand, these are that net and the blob's id in it.
  std::shared_ptr<Net> net;
  int id = 0;
};

void BindBlob(nb::module_& module);

}  // namespace framework::python

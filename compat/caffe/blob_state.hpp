// What stands behind a Blob of Caffe's interface.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "caffe/blob.hpp"
#include "framework/blob.hpp"
#include "framework/net.hpp"

namespace caffe::detail {

struct BlobState {
  // Makes the wrapper stand for a blob that something else owns. `net` and `id` are for one that the net may be hiding.
  void Bind(std::shared_ptr<framework::Blob> other, bool is_parameter,
            const std::shared_ptr<framework::Net>& net = nullptr, int id = 0);
  // Returns the blob, with the values of its net's last pass.
  framework::Blob& Demanded();

  // A blob in the program's own memory is copied from there before a pass, and back after one that writes it.
  void LoadForeignData();
  void StoreForeignData();

  std::shared_ptr<framework::Blob> blob = std::make_shared<framework::Blob>();
  std::weak_ptr<framework::Net> hiding_net;
  int id_in_net = 0;
  bool views_for_reading = false;  // These say which accesses keep the host's array up to date from then on.
  bool views_for_writing = false;
  std::array<std::shared_ptr<float>, 2> views;  // By Array.

  void* foreign_data = nullptr;
  Place foreign_place = Place::kHost;
  std::int64_t foreign_count = 0;

  std::vector<int> shape;  // Caffe's sizes are ints.
  framework::Blob shape_on_gpu;
  std::array<framework::Blob, 2> plain_copies;  // These are for a blob that the plan keeps in another format.
};

inline framework::Blob& EngineOf(const AnyBlob& blob) { return blob.state().Demanded(); }

}  // namespace caffe::detail

// MemoryData serves batches of data and labels from arrays that the program supplies. The arrays are in host memory, so
// the layer runs on the host.
#include "framework/memory_data.hpp"

#include <algorithm>
#include <utility>

#include "framework/core/buffer.hpp"
#include "framework/layers/data/fields.hpp"

namespace framework {
namespace {

class MemoryDataLayer final : public Layer, public MemoryDataSource {
  Sharding sharding() override { return Sharding::kInOrder; }
  Arity arity() const override { return Arity::Exactly(0, 2); }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    const caffe::MemoryDataParameter& settings = param().memory_data_param();
    batch_size_ = BatchSizeField(*this, "memory_data_param", settings.batch_size());
    item_shape_ = {settings.channels(), settings.height(), settings.width()};
    if (std::ranges::count(item_shape_, 0) > 0) {
      FailField("memory_data_param", " has channels, height and width of ", ToString(item_shape_),
                "; set each to 1 or more");
    }
  }

  void Reshape(const Blobs& /*bottom*/, const Blobs& top) override {
    top[0]->Reshape({batch_size_, item_shape_[0], item_shape_[1], item_shape_[2]});
    // As in Caffe, the labels have one axis until the arrays are set, and four afterwards.
    top[1]->Reshape(items_ == 0 ? Shape{batch_size_} : Shape{batch_size_, 1, 1, 1});
  }

  void Forward_cpu(const Blobs& /*bottom*/, const Blobs& top) override {
    if (items_ == 0) Fail("it has no data yet; call net.set_input_arrays(data, labels) before the forward pass");
    const auto serve = [&](const float* array, Blob& blob) {
      std::copy_n(array + next_ * blob.count(1), blob.count(),
                  static_cast<float*>(blob.data_buffer()->Overwrite(Device::kCpu)));
    };
    serve(data_, *top[0]);
    serve(labels_, *top[1]);
    next_ = (next_ + batch_size_) % items_;
  }

  void Backward_cpu(const Blobs& /*top*/, const std::vector<bool>& /*propagate_down*/,
                    const Blobs& /*bottom*/) override {}

  void SetArrays(const float* data, const float* labels, std::int64_t items,
                 std::shared_ptr<const void> owner) override {
    if (const caffe::TransformationParameter& transform = param().transform_param();
        transform.scale() != 1 || transform.mirror() || transform.rgb() || transform.crop_size() > 0 ||
        transform.crop_h() > 0 || transform.crop_w() > 0 || transform.has_mean_file() ||
        !transform.mean_value().empty() || !transform.std_value().empty() || transform.has_color_jitter()) {
      FailField("transform_param", " is not applied to arrays; remove it, and transform them beforehand if need be");
    }
    SetTransformedArrays(data, labels, items, item_shape_, std::move(owner));
  }

  void SetTransformedArrays(const float* data, const float* labels, std::int64_t items, const Shape& shape,
                            std::shared_ptr<const void> owner) override {
    if (items < 1 || items % batch_size_ != 0) {
      Fail("the arrays have ", items, " items; use a positive multiple of the batch_size, ", batch_size_);
    }
    if (shape != item_shape_) {
      FailField("memory_data_param", " has channels, height and width of ", ToString(item_shape_),
                ", but the items are ", ToString(shape));
    }
    data_ = data;
    labels_ = labels;
    items_ = items;
    owner_ = std::move(owner);
    next_ = 0;
  }

  void SetBatchSize(std::int64_t batch_size) override {
    if (batch_size < 1) Fail("the batch size is to be ", batch_size, "; use 1 or more");
    if (std::exchange(batch_size_, batch_size) != batch_size) items_ = 0;
  }

  std::int64_t batch_size() const override { return batch_size_; }
  Shape item_shape() const override { return item_shape_; }

  std::int64_t batch_size_ = 0;
  Shape item_shape_;
  const float* data_ = nullptr;
  const float* labels_ = nullptr;
  std::shared_ptr<const void> owner_;
  std::int64_t items_ = 0;
  std::int64_t next_ = 0;
};

REGISTER_LAYER("MemoryData", MemoryDataLayer);

}  // namespace
}  // namespace framework

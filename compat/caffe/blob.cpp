// Caffe's Blob, over ours.
#include <algorithm>
#include <cstring>
#include <limits>

#include "caffe/filler.hpp"
#include "compat/caffe/blob_state.hpp"
#include "framework/compute/copy.hpp"
#include "framework/io/blob_proto.hpp"
#include "framework/layers/filler.hpp"

namespace caffe::detail {
namespace {

using framework::Device;
using framework::Error;
using framework::Text;

int AsInt(std::int64_t size) {
  if (size <= std::numeric_limits<int>::max()) return static_cast<int>(size);
  throw Error(Text("a blob has ", size, " elements, and Caffe's interface counts in ints; use framework::Blob"));
}

void CheckIndex(const AnyBlob& blob, int axis, int index, int end) {
  if (index < 0 || index >= end)
    throw Error(Text("the index ", index, " is outside axis ", axis, " of a blob of ", blob.shape_string()));
}

bool IsPlainOnGpu(const framework::Blob& blob) { return blob.format(Device::kGpu) == framework::Format{}; }

float* Writable(framework::Blob& blob, Array array, Place place) {
  if (place == Place::kHost) return array == Array::kData ? blob.mutable_cpu_data() : blob.mutable_cpu_diff();
  if (!IsPlainOnGpu(blob)) throw Error("the GPU holds this blob in another format; write it through the CPU's pointer");
  return array == Array::kData ? blob.mutable_gpu_data() : blob.mutable_gpu_diff();
}

float* Viewed(BlobState& state, Array array) {
  std::shared_ptr<float>& view = state.views.at(static_cast<int>(array));
  view = array == Array::kData ? state.blob->ViewData() : state.blob->ViewDiff();
  return view.get();
}

}  // namespace

void BlobState::Bind(std::shared_ptr<framework::Blob> other, bool is_parameter,
                     const std::shared_ptr<framework::Net>& net, int id) {
  blob = std::move(other);
  hiding_net = net;
  id_in_net = id;
  // A parameter's array on the host is the master, so reading it needs no view, which would cost every pass its caches.
  views_for_reading = net != nullptr;
  views_for_writing = net != nullptr || is_parameter;
}

framework::Blob& BlobState::Demanded() {
  if (const std::shared_ptr<framework::Net> net = hiding_net.lock()) net->Demand(id_in_net);
  hiding_net.reset();
  if (blob->count() > foreign_count) foreign_data = nullptr;
  return *blob;
}

void BlobState::LoadForeignData() {
  if (foreign_data == nullptr || Demanded().count() > foreign_count) return;
  CopyBytes(blob->count() * sizeof(float), foreign_data, Writable(*blob, Array::kData, foreign_place));
}

void BlobState::StoreForeignData() {
  if (foreign_data == nullptr || Demanded().count() > foreign_count) return;
  CopyBytes(blob->count() * sizeof(float), blob->cpu_data(), foreign_data);
}

AnyBlob::AnyBlob() : state_(std::make_unique<BlobState>()) {}
AnyBlob::~AnyBlob() = default;

void AnyBlob::Reshape(const std::vector<int>& shape) { EngineOf(*this).Reshape({shape.begin(), shape.end()}); }
void AnyBlob::Reshape(const BlobShape& shape) { EngineOf(*this).Reshape(framework::ToShape(shape)); }
void AnyBlob::ReshapeLike(const AnyBlob& other) { EngineOf(*this).ReshapeLike(*other.state_->blob); }

const std::vector<int>& AnyBlob::shape() const {
  const framework::Shape& sizes = state_->blob->shape();
  if (!std::ranges::equal(sizes, state_->shape)) {
    state_->shape.resize(sizes.size());
    std::ranges::transform(sizes, state_->shape.begin(), AsInt);
  }
  return state_->shape;
}

const int* AnyBlob::gpu_shape() const {
  framework::Blob& sizes = state_->shape_on_gpu;
  sizes.Reshape({num_axes()});
  std::ranges::copy(shape(), reinterpret_cast<int*>(sizes.mutable_cpu_data()));
  return reinterpret_cast<const int*>(sizes.gpu_data());
}

std::string AnyBlob::shape_string() const {
  std::string text;
  for (const int size : shape()) text += Text(size, ' ');
  return Text(text, '(', count(), ')');
}

bool AnyBlob::ShapeEquals(const BlobProto& other) const {
  return framework::ShapeMatches(other, state_->blob->shape());
}
int AnyBlob::CanonicalAxisIndex(int axis) const { return state_->blob->CanonicalAxis(axis); }
int AnyBlob::count() const { return AsInt(state_->blob->count()); }
int AnyBlob::count(int start_axis, int end_axis) const { return AsInt(state_->blob->count(start_axis, end_axis)); }

int AnyBlob::LegacyShape(int axis) const {
  const int axes = state_->blob->num_axes();
  if (axes > 4)
    throw Error(Text("a blob of ", shape_string(), " has no num, channels, height and width; use shape(axis)"));
  return axis >= axes || axis < -axes ? 1 : AsInt(state_->blob->shape(axis));
}

// As in Caffe, an index may equal its size, which gives the end of a range.
int AnyBlob::offset(int n, int c, int h, int w) const {
  int offset = 0;
  int axis = 0;
  for (const int index : {n, c, h, w}) {
    const int size = LegacyShape(axis);
    CheckIndex(*this, axis++, index, size + 1);
    offset = offset * size + index;
  }
  return offset;
}

int AnyBlob::offset(const std::vector<int>& indices) const {
  if (std::ssize(indices) > num_axes())
    throw Error(Text("a blob of ", shape_string(), " has no ", indices.size(), " axes"));
  int offset = 0;
  for (int axis = 0; axis < num_axes(); ++axis) {
    const int index = axis < std::ssize(indices) ? indices[axis] : 0;
    CheckIndex(*this, axis, index, std::max(shape(axis), 1));
    offset = offset * shape(axis) + index;
  }
  return offset;
}

void AnyBlob::ShareData(const AnyBlob& other) {
  other.state_->LoadForeignData();
  EngineOf(*this).ShareData(EngineOf(other));
  state_->foreign_data = nullptr;
}

void AnyBlob::ShareDiff(const AnyBlob& other) { EngineOf(*this).ShareDiff(EngineOf(other)); }

void AnyBlob::CopyFrom(const AnyBlob& source, bool copy_diff, bool reshape) {
  if (reshape) ReshapeLike(source);
  if (source.shape() != shape() || source.count() != count()) {
    throw Error(Text("a blob of ", source.shape_string(), " cannot be copied into one of ", shape_string(),
                     "; reshape that first"));
  }
  const Array array = copy_diff ? Array::kDiff : Array::kData;
  const Place place = Caffe::mode() == Caffe::GPU && IsPlainOnGpu(*state_->blob) ? Place::kGpu : Place::kHost;
  const void* values = source.Read(array, place);
  CopyBytes(count() * sizeof(float), values, Write(array, place));
}

const void* AnyBlob::Read(Array array, Place place) const {
  BlobState& state = *state_;
  const framework::Blob& blob = state.Demanded();
  const bool is_data = array == Array::kData;
  if (is_data && state.foreign_data != nullptr && place == state.foreign_place) return state.foreign_data;
  if (is_data) state.LoadForeignData();
  if (place == Place::kHost) {
    if (state.views_for_reading && Caffe::mode() == Caffe::CPU) return Viewed(state, array);
    return is_data ? blob.cpu_data() : blob.cpu_diff();
  }
  if (IsPlainOnGpu(blob)) return is_data ? blob.gpu_data() : blob.gpu_diff();
  framework::Blob& plain = state.plain_copies.at(static_cast<int>(array));
  plain.ReshapeLike(blob);
  (is_data ? framework::CopyData : framework::CopyDiff)(Device::kGpu, blob, plain);
  return is_data ? plain.gpu_data() : plain.gpu_diff();
}

void* AnyBlob::Write(Array array, Place place) const {
  BlobState& state = *state_;
  framework::Blob& blob = state.Demanded();
  if (array == Array::kData && state.foreign_data != nullptr) {
    if (place == state.foreign_place) return state.foreign_data;
    state.LoadForeignData();
    state.foreign_data = nullptr;  // The other device's copy is now the newer one.
  }
  if (place == Place::kHost && state.views_for_writing && Caffe::mode() == Caffe::CPU) return Viewed(state, array);
  if (place == Place::kGpu) state.views.at(static_cast<int>(array)).reset();
  return Writable(blob, array, place);
}

void AnyBlob::UseForeignData(void* values, Place place) {
  if (values == nullptr) throw Error("a blob's data cannot be set to a null pointer");
  state_->foreign_count = EngineOf(*this).count();
  state_->foreign_data = values;
  state_->foreign_place = place;
  state_->LoadForeignData();
}

void AnyBlob::ReadProto(const BlobProto& proto, bool reshape) {
  framework::Blob values;
  framework::CopyFromProto(proto, values);
  if (reshape) {
    EngineOf(*this).ReshapeLike(values);
  } else if (!ShapeEquals(proto)) {
    throw Error(Text("values of ", framework::ToString(values.shape()), " do not fit a blob of ", shape_string()));
  }
  state_->foreign_data = nullptr;
  std::ranges::copy(values.values(), EngineOf(*this).mutable_cpu_data());
  if (proto.diff_size() + proto.double_diff_size() > 0)
    std::ranges::copy(values.gradients(), EngineOf(*this).mutable_cpu_diff());
}

void AnyBlob::WriteProto(BlobProto* proto, bool write_diff) const {
  state_->LoadForeignData();
  proto->Clear();
  framework::ToProto(EngineOf(*this), *proto, write_diff);
}

void FillBlob(const FillerParameter& param, AnyBlob* blob) {
  framework::CheckFiller(param, EngineOf(*blob).shape());
  framework::Fill(Device::kCpu, param, caffe_rng_rand(), /*stream=*/0, EngineOf(*blob));
  blob->state().StoreForeignData();
}

}  // namespace caffe::detail

#include "framework/gpu/cudnn_backend.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <numeric>
#include <utility>

#include "framework/core/diagnosis.hpp"
#include "framework/device.hpp"
#include "framework/error.hpp"
#include "framework/gpu/cuda.hpp"
#include "framework/gpu/shared_library.hpp"
#include "framework/gpu_options.hpp"

namespace framework::gpu::cudnn {
namespace {

struct Cudnn {
  SharedLibrary library{Text("libcudnn.so.", CUDNN_MAJOR), FRAMEWORK_CUDNN_DIR};
  LIBRARY_FUNCTION(cudnnBackendCreateDescriptor);
  LIBRARY_FUNCTION(cudnnBackendDestroyDescriptor);
  LIBRARY_FUNCTION(cudnnBackendExecute);
  LIBRARY_FUNCTION(cudnnBackendFinalize);
  LIBRARY_FUNCTION(cudnnBackendGetAttribute);
  LIBRARY_FUNCTION(cudnnBackendSetAttribute);
  LIBRARY_FUNCTION(cudnnCreate);
  LIBRARY_FUNCTION(cudnnGetCudartVersion);
  LIBRARY_FUNCTION(cudnnGetErrorString);
  LIBRARY_FUNCTION(cudnnGetLastErrorString);
  LIBRARY_FUNCTION(cudnnGetVersion);
  LIBRARY_FUNCTION(cudnnSetStream);
};

const Cudnn& Api() {
  static const Cudnn& api = *new Cudnn;  // It is never destroyed, since descriptors in other static objects need it.
  return api;
}

cudnnDataType_t CudnnTypeOf(DataType type) {
  switch (type) {
    case DataType::kFloat:
      return CUDNN_DATA_FLOAT;
    case DataType::kBFloat16:
      return CUDNN_DATA_BFLOAT16;
    case DataType::kFloat16:
      return CUDNN_DATA_HALF;
  }
  __builtin_unreachable();
}

void CheckCudnn(cudnnStatus_t status, const char* doing) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 512> detail{};
  Api().cudnnGetLastErrorString(detail.data(), detail.size());
  throw Error(
      Text("cuDNN ", Version(), " failed while ", doing, ": ", Api().cudnnGetErrorString(status), ' ', detail.data()));
}

cudnnHandle_t CreateHandle() {
  const Facts facts = GatherFacts(CurrentGpu());
  if (const std::string why = DiagnoseCudnn(facts, GatherCudnnFacts()); !why.empty()) throw Error(why);
  cudnnHandle_t handle = nullptr;
  CheckCudnn(Api().cudnnCreate(&handle), ("starting on " + facts.name).c_str());
  return handle;
}

// The current GPU's handle, on this thread's stream. A handle serves one thread at a time.
class LockedHandle {
 public:
  LockedHandle() {
    static std::map<int, cudnnHandle_t> handles;
    cudaStream_t stream = Stream();
    cudnnHandle_t& handle = handles[CurrentGpu()];
    if (handle == nullptr) handle = CreateHandle();
    CheckCudnn(Api().cudnnSetStream(handle, stream), "choosing its stream");
    handle_ = handle;
  }

  cudnnHandle_t get() const { return handle_; }

 private:
  static inline std::mutex mutex_;
  std::scoped_lock<std::mutex> lock_{mutex_};
  cudnnHandle_t handle_ = nullptr;
};

template <class Note>
bool HasAnyNote(const Descriptor& engine, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                std::initializer_list<Note> wanted) {
  std::array<Note, 32> notes{};
  const std::span present(notes.data(), engine.Get(name, type, notes.size(), notes.data()));
  return std::ranges::find_first_of(present, wanted) != present.end();
}

bool IsAccurateEnough(const Descriptor& engine, bool tensor_cores) {
  const auto has = [&](std::initializer_list<cudnnBackendNumericalNote_t> notes) {
    return HasAnyNote(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes);
  };
  if (has({CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION})) return false;
  if (CurrentGpuOptions().deterministic && has({CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC})) return false;
  // On fp32 data, a tensor core means TF32. Winograd's larger tiles lose about as many digits.
  return tensor_cores || !has({CUDNN_NUMERICAL_NOTE_TENSOR_CORE, CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6,
                               CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13});
}

// A card's description can stand in for the card since cuDNN 9.8.
#if CUDNN_VERSION >= 90800
constexpr auto kHeuristicsDevice = CUDNN_ATTR_ENGINEHEUR_DEVICEPROP;
constexpr auto kPlansDevice = CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP;

Descriptor DescribedDevice(const std::string& profile) {
  return Descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
      .SetArray(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, profile.size(), profile.data())
      .Finalize();
}
#else
constexpr cudnnBackendAttributeName_t kHeuristicsDevice{};
constexpr cudnnBackendAttributeName_t kPlansDevice{};

Descriptor DescribedDevice(const std::string& /*profile*/) {
  throw Error("listing engines without a GPU needs a build with cuDNN 9.8 or later");
}
#endif

std::vector<Descriptor> AskHeuristic(const Descriptor& graph, const std::optional<Descriptor>& device,
                                     cudnnBackendHeurMode_t mode) {
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.Set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  if (device) heuristic.Set(kHeuristicsDevice, *device);
  if (!heuristic.TryFinalize()) return {};

  std::vector<Descriptor> results;
  std::vector<cudnnBackendDescriptor_t> handles(
      heuristic.Get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr));
  for (auto& handle : handles) handle = results.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get();
  const std::size_t count = heuristic.Get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, handles.size(),
                                          static_cast<void*>(handles.data()));
  results.erase(results.begin() + static_cast<std::ptrdiff_t>(std::min(count, results.size())), results.end());
  return results;
}

}  // namespace

std::size_t Version() { return Api().cudnnGetVersion(); }

struct Descriptor::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (handle != nullptr) Api().cudnnBackendDestroyDescriptor(handle);
  }

  cudnnBackendDescriptor_t handle = nullptr;
  std::vector<Descriptor> referred_to;
};

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) : state_(std::make_shared<State>()) {
  CheckCudnn(Api().cudnnBackendCreateDescriptor(type, &state_->handle), "creating a descriptor");
}

cudnnBackendDescriptor_t Descriptor::get() const { return state_->handle; }

Descriptor& Descriptor::SetArray(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::size_t count,
                                 const void* values) {
  CheckCudnn(Api().cudnnBackendSetAttribute(get(), name, type, static_cast<std::int64_t>(count), values),
             "filling a descriptor");
  return *this;
}

Descriptor& Descriptor::Set(cudnnBackendAttributeName_t name, std::span<const std::int64_t> values) {
  return SetArray(name, CUDNN_TYPE_INT64, values.size(), values.data());
}

Descriptor& Descriptor::Set(cudnnBackendAttributeName_t name, std::span<const Descriptor> others) {
  std::vector<cudnnBackendDescriptor_t> handles;
  for (const Descriptor& other : others) handles.push_back(state_->referred_to.emplace_back(other).get());
  return SetArray(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, handles.size(), static_cast<const void*>(handles.data()));
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes what the handle names.
bool Descriptor::TryFinalize() { return Api().cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS; }

Descriptor& Descriptor::Finalize() {
  CheckCudnn(Api().cudnnBackendFinalize(get()), "checking a descriptor");
  return *this;
}

std::size_t Descriptor::Get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::size_t room,
                            void* values) const {
  std::int64_t count = 0;
  CheckCudnn(Api().cudnnBackendGetAttribute(get(), name, type, static_cast<std::int64_t>(room), &count, values),
             "reading a descriptor");
  return static_cast<std::size_t>(count);
}

Descriptor Tensor(std::int64_t id, const Shape& shape, Format format, bool is_virtual) {
  const bool channels_last = format.layout == Layout::kChannelsLast;
  Shape strides(shape.size(), 1);
  std::int64_t stride = channels_last ? shape[1] : 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (channels_last && axis == 1) continue;
    strides[axis] = std::exchange(stride, stride * shape[axis]);
  }
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
      .Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, CudnnTypeOf(format.type))
      .Set(CUDNN_ATTR_TENSOR_DIMENSIONS, shape)
      .Set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .Set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, std::int64_t{16})
      .Set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, is_virtual)
      .Finalize();
}

Engine::Engine(Descriptor plan) : plan_(std::move(plan)) {
  std::int64_t bytes = 0;
  plan_.Get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &bytes);
  workspace_bytes_ = static_cast<std::size_t>(bytes);
}

void Engine::Run(Tensors tensors, void* workspace) const {
  std::vector<std::int64_t> ids(tensors.size());
  std::iota(ids.begin(), ids.end(), 0);
  Descriptor arguments(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  arguments.Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
      .SetArray(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, tensors.size(),
                static_cast<const void*>(tensors.data()))
      .Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
      .Finalize();
  const LockedHandle handle;
  CheckCudnn(Api().cudnnBackendExecute(handle.get(), plan_.get(), arguments.get()), "running an engine");
}

EngineList::EngineList(std::span<const Descriptor> operations, bool tensor_cores, const std::string& device_profile) {
  std::optional<LockedHandle> handle;
  if (device_profile.empty()) {
    graph_.Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle.emplace().get());
  } else {
    device_ = DescribedDevice(device_profile);
  }
  if (!graph_.Set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations).TryFinalize()) return;

  std::vector<Descriptor> compiled_at_run_time;
  // Few of the heuristic's engines keep to fp32. The fallback list makes up for that, but is slow even to time.
  constexpr std::size_t kEnough = 8;
  for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    if (configurations_.size() >= kEnough) break;
    for (const Descriptor& configuration : AskHeuristic(graph_, device_, mode)) {
      const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
      cudnnBackendDescriptor_t engine_handle = engine.get();
      configuration.Get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                        static_cast<void*>(&engine_handle));
      if (!IsAccurateEnough(engine, tensor_cores)) continue;
      const bool compiles = HasAnyNote(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                                       {CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION});
      (compiles ? compiled_at_run_time : configurations_).push_back(configuration);
    }
  }
  precompiled_ = configurations_.size();
  configurations_.insert(configurations_.end(), compiled_at_run_time.begin(), compiled_at_run_time.end());
}

std::optional<Engine> EngineList::Build(std::size_t index) const {
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  std::optional<LockedHandle> handle;
  if (device_) {
    plan.Set(kPlansDevice, *device_);
  } else {
    plan.Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle.emplace().get());
  }
  if (!plan.Set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configurations_.at(index)).TryFinalize()) return std::nullopt;
  return Engine(plan);
}

}  // namespace framework::gpu::cudnn

framework::gpu::CudnnFacts framework::gpu::GatherCudnnFacts() {
  try {
    return {.version = static_cast<int>(cudnn::Version()),
            .cuda_version = static_cast<int>(cudnn::Api().cudnnGetCudartVersion())};
  } catch (const Error& error) {
    return {.load_error = error.what()};
  }
}

#include "framework/solvers/gradient_reducer.hpp"

#include <algorithm>
#include <utility>

#include "framework/compute/launch.hpp"
#include "framework/core/recording.hpp"
#include "framework/layers/normalization/batch_norm.hpp"

namespace framework {
namespace {

// Averaging what is equal everywhere would only round it.
bool MeasuresBatches(const Layer& layer) {
  return layer.type() == "BatchNorm" ? UsesBatchStatistics(layer) : layer.type() != "ImageCounter";
}

std::vector<Blob*> StatisticsOf(const Net& net) {
  std::vector<Blob*> statistics;
  for (const ParameterStore::Parameter& parameter : net.parameters().list()) {
    Layer& layer = *net.layers()[parameter.owner.layer];
    const bool is_statistic = !layer.parameter_slots()[parameter.owner.index].learnable;
    if (is_statistic && MeasuresBatches(layer) && parameter.blob->count() > 0) {
      statistics.push_back(parameter.blob.get());
    }
  }
  return statistics;
}

}  // namespace

GradientReducer::GradientReducer(const caffe::SolverParameter& solver, Net& net, Transport& transport)
    : net_(net),
      transport_(transport),
      overlaps_(solver.layer_wise_reduce()),
      buckets_(CutIntoBuckets(net.parameters(), solver)),
      statistics_(StatisticsOf(net)) {
  std::int64_t size = CopyStatusBuffer::kStatistics;
  for (const Blob* statistic : statistics_) size += statistic->count();
  status_buffer_.Resize(size);
  net.executor().SetInterludes([this](const Plan& plan, bool ends) { return MakeInterludes(plan, ends); });
}

GradientReducer::~GradientReducer() {
  transport_.FinishAllReduces(Device::kCpu);  // After an error, a thread may still be writing to the gradients.
  net_.executor().SetInterludes(nullptr);
}

Executor::Interludes GradientReducer::MakeInterludes(const Plan& plan, bool ends_iteration) {
  Executor::Interludes interludes;
  const auto add = [&](std::size_t step, std::function<void()> work) {
    interludes.emplace(step, Task{.run = std::move(work), .replayable = transport_.replayable()});
  };
  // The observers of a plan that is not optimised may look at gradients between any two steps.
  const auto place = [overlaps = overlaps_ && plan.options.optimize](std::size_t step) { return overlaps ? step : 0; };

  add(place(plan.steps.size()), [this, ends_iteration] { Start(CopyStatus(ends_iteration, /*back=*/false)); });
  const std::vector<std::size_t> steps = CompletingSteps(buckets_, plan);
  for (std::size_t i = 0; ends_iteration && i < buckets_.size(); ++i) {
    add(place(steps[i]), [this, i] { Start(buckets_[i].MutableGradients(CurrentDevice())); });
  }

  // A graph ends before a step that cannot be replayed, and such a step may run a script that looks at gradients.
  bool under_way = false;
  for (std::size_t step = plan.steps.size() + 1; step-- > 0;) {
    under_way = under_way || interludes.contains(step);
    const bool must_finish =
        step == 0 || (plan.steps[step - 1].needs_backward && !plan.steps[step - 1].traits.replayable);
    if (must_finish && std::exchange(under_way, false))
      add(step, [this] { transport_.FinishAllReduces(CurrentDevice()); });
  }
  add(0, [this, ends_iteration] { CopyStatus(ends_iteration, /*back=*/true); });
  return interludes;
}

void GradientReducer::Start(std::span<float> values) {
  transport_.StartAllReduce(CurrentDevice(), values);
  // The first passes time cuDNN's engines, which a kernel that waits for other ranks would disturb.
  constexpr std::int64_t kTimedPasses = 3;
  const bool may_be_timed = net_.passes() - first_pass_ <= kTimedPasses && Recording::Active() == nullptr;
  if (transport_.replayable() && may_be_timed) transport_.FinishAllReduces(CurrentDevice());
}

void GradientReducer::AverageNow(bool with_gradients) {
  const Device device = CurrentDevice();
  net_.parameters().CheckSizes();
  transport_.StartAllReduce(device, CopyStatus(/*with_statistics=*/true, /*back=*/false));
  for (const Bucket& bucket : buckets_) {
    if (with_gradients) transport_.StartAllReduce(device, bucket.MutableGradients(device));
  }
  transport_.FinishAllReduces(device);
  CopyStatus(/*with_statistics=*/true, /*back=*/true);
}

std::span<float> GradientReducer::CopyStatus(bool with_statistics, bool back) {
  const Device device = CurrentDevice();
  TableView<StatisticEntry> table{};
  if (with_statistics) {
    std::vector<StatisticEntry> entries;
    entries.reserve(statistics_.size());
    std::int64_t start = 0;
    for (Blob* statistic : statistics_) {
      entries.push_back({std::exchange(start, start + statistic->count()), statistic->mutable_data(device)});
    }
    table = statistics_table_.Publish(device, std::move(entries));
  }
  const std::span<float> buffer(status_buffer_.Modify(device),
                                with_statistics ? status_buffer_.size() : CopyStatusBuffer::kStatistics);
  PassStatus* status = net_.executor().context().status().Modify(device);
  Launch(device, Indices{std::ssize(buffer)}, CopyStatusBuffer{buffer.data(), status, table, back});
  return buffer;
}

}  // namespace framework

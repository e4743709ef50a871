#include "framework/solvers/gradient_reducer.hpp"

#include <algorithm>
#include <utility>

#include "framework/kit/launch.hpp"
#include "framework/layers/binding.hpp"
#include "framework/net/internals.hpp"

namespace framework {
namespace {

std::vector<Blob*> StatisticsOf(const Net& net) {
  std::vector<Blob*> statistics;
  for (const ParameterStore::Parameter& parameter : GraphOf(net).parameters.list()) {
    Layer& layer = *net.layers()[parameter.owner.layer];
    if (LayerBinding(layer).slots()[parameter.owner.index].averaged_over_ranks && parameter.blob->count() > 0) {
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
      buckets_(CutIntoBuckets(GraphOf(net).parameters, solver)),
      statistics_(StatisticsOf(net)) {
  std::int64_t size = CopyStatusBuffer::kStatistics;
  for (const Blob* statistic : statistics_) size += statistic->count();
  status_buffer_.Resize(size);
  ExecutorOf(net).SetBackwardHooks([this](const Plan& plan, bool ends) { return MakeHooks(plan, ends); });
}

GradientReducer::~GradientReducer() {
  transport_.FinishAllReduces(Device::kCpu);  // After an error, a thread may still be writing to the gradients.
  ExecutorOf(net_).SetBackwardHooks(nullptr);
}

BackwardHooks GradientReducer::MakeHooks(const Plan& plan, bool ends_iteration) {
  BackwardHooks hooks;
  // No hook is part of a graph. NCCL requires that all ranks capture a collective or none, and each rank captures when
  // its own shapes repeat.
  const auto add = [&](std::size_t step, std::function<void()> work) {
    hooks.emplace(step, Task{.run = std::move(work)});
  };
  // The observers of a plan that is not optimised may look at gradients between any two steps.
  const auto place = [overlaps = overlaps_ && plan.options.optimize](std::size_t step) { return overlaps ? step : 0; };

  add(place(plan.steps.size()), [this, ends_iteration] { Start(CopyStatus(ends_iteration, /*back=*/false)); });
  const std::vector<std::size_t> steps = CompletingSteps(buckets_, plan);
  for (std::size_t i = 0; ends_iteration && i < buckets_.size(); ++i) {
    add(place(steps[i]), [this, i] { Start(buckets_[i].MutableGradients(CurrentDevice())); });
  }

  // A step that cannot be replayed may run a script that looks at gradients.
  bool in_flight = false;
  for (std::size_t step = plan.steps.size() + 1; step-- > 0;) {
    in_flight = in_flight || hooks.contains(step);
    const bool must_finish =
        step == 0 || (plan.steps[step - 1].needs_backward && !plan.steps[step - 1].traits.replayable);
    if (must_finish && std::exchange(in_flight, false))
      add(step, [this] { transport_.FinishAllReduces(CurrentDevice()); });
  }
  add(0, [this, ends_iteration] { CopyStatus(ends_iteration, /*back=*/true); });
  return hooks;
}

void GradientReducer::Start(std::span<float> values) {
  transport_.StartAllReduce(CurrentDevice(), values);
  // The first passes time cuDNN's engines, which a kernel that waits for other ranks would disturb.
  constexpr std::int64_t kTimedPasses = 3;
  const bool may_be_timed = net_.passes() - first_pass_ <= kTimedPasses;
  if (transport_.runs_on_gpu() && may_be_timed) transport_.FinishAllReduces(CurrentDevice());
}

void GradientReducer::ReduceNow(bool with_gradients) {
  const Device device = CurrentDevice();
  GraphOf(net_).parameters.CheckSizes();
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
  PassStatus* status = ContextOf(net_).status().Modify(device);
  Launch(device, Indices{std::ssize(buffer)}, CopyStatusBuffer{buffer.data(), status, table, back});
  return buffer;
}

}  // namespace framework

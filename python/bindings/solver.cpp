// A solver as Python holds it.
#include "framework/solver.hpp"

#include <glog/logging.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <exception>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "framework/net/internals.hpp"
#include "framework/parallel/job.hpp"
#include "framework/solvers/replica.hpp"
#include "python/bindings/log.hpp"
#include "python/bindings/net.hpp"
#include "python/bindings/python_layer.hpp"

namespace framework::python {
namespace {

namespace fs = std::filesystem;

class SolverHandle {
 public:
  // `type` overrides the type in the file, as Caffe's solver classes do.
  SolverHandle(const fs::path& file, const std::optional<std::string>& type,
               const std::optional<std::string>& precision, bool overwrite) {
    SolverOptions options{.overwrite = overwrite};
    if (precision) options.precision = ParsePrecision(*precision);
    const QuietLoading quiet;
    const NetLockReleasingGil lock(*lock_);
    SolverDefinition definition = ReadSolver(file);
    if (type && *type != definition.param.type()) {
      LOG_IF(WARNING, definition.param.has_type())
          << file.string() << " asks for " << definition.param.type() << ", but caffe." << *type << "Solver uses "
          << *type << "; caffe.get_solver follows the file";
      definition.param.set_type(*type);
    }
    solver_ = std::make_unique<Solver>(std::move(definition), options);
    solver_->SetActionFunction([this] { return Poll(); });
  }

  // Returns the training net, followed by the test nets.
  std::vector<NetHandle> nets() const {
    std::vector<NetHandle> nets{{solver_->net(), lock_}};
    for (const auto& net : solver_->test_nets()) nets.push_back({net, lock_});
    return nets;
  }

  const caffe::SolverParameter& param() const { return solver_->param(); }
  float learning_rate() const { return solver_->learning_rate(); }

  std::int64_t iter() const {
    const NetLockKeepingGil lock(*lock_);
    return solver_->iter();
  }

  // If a signal handler raises an exception such as KeyboardInterrupt, the solver stops cleanly before it is rethrown.
  void Run(const std::function<void(Solver&)>& work) {
    interruption_ = nullptr;
    {
      const ScopedNetRun run({solver_->net(), lock_});
      for (const auto& net : solver_->test_nets()) ReentryGuard::ThrowIfActive(ContextOf(*net));
      work(*solver_);
    }
    if (interruption_) std::rethrow_exception(std::exchange(interruption_, nullptr));
  }

  void AddCallback(const nb::object& callback, bool on_start) {
    const std::function<void()> call = [held = HoldObject(callback)] { InPython([&] { (*held)(); }); };
    Run([&](Solver& solver) { solver.AddCallback(on_start ? call : nullptr, on_start ? nullptr : call); });
  }

 private:
  // Taking the GIL from a busy thread costs 5 ms, which is longer than an iteration of a small net.
  static constexpr std::chrono::milliseconds kPollInterval{100};

  SolverAction Poll() {
    const ScopedNetUnlock unlock;  // This lets other threads read the blobs between iterations.
    const auto now = std::chrono::steady_clock::now();
    if (now - last_poll_ < kPollInterval) return SolverAction::kNone;
    last_poll_ = now;
    InPython([this] {
      if (PyErr_CheckSignals() != 0) interruption_ = std::make_exception_ptr(nb::python_error());
    });
    return interruption_ ? SolverAction::kStop : SolverAction::kNone;
  }

  std::shared_ptr<NetLock> lock_ = std::make_shared<NetLock>();
  std::unique_ptr<Solver> solver_;
  std::chrono::steady_clock::time_point last_poll_;
  std::exception_ptr interruption_;
};

fs::path Snapshot(SolverHandle& self) {
  fs::path state;
  self.Run([&](Solver& solver) { state = solver.Snapshot(); });
  return state;
}

void Restore(SolverHandle& self, const fs::path& state) {
  const QuietLoading quiet;
  self.Run([&](Solver& solver) { solver.Restore(state); });
}

bool Resume(SolverHandle& self) {
  const QuietLoading quiet;
  bool resumed = false;
  self.Run([&](Solver& solver) { resumed = solver.Resume(); });
  return resumed;
}

void BroadcastFromFirstRank(SolverHandle& self) {
  const std::shared_ptr<Job> job = Job::Current();
  if (!job) return;
  self.Run(
      [&](Solver& solver) { job->RunCollective("broadcast weights", [&] { BroadcastWeights(*job, *solver.net()); }); });
}

nb::bytes SerializedParam(const SolverHandle& self) {
  const std::string bytes = self.param().SerializeAsString();
  return nb::bytes(bytes.data(), bytes.size());
}

}  // namespace

void BindSolver(nb::module_& module) {
  using OptionalName = const std::optional<std::string>&;
  nb::class_<SolverHandle>(module, "Solver")
      .def(nb::init<const fs::path&, OptionalName, OptionalName, bool>(), nb::arg(), nb::arg().none(), nb::arg().none(),
           nb::arg())
      .def("nets", &SolverHandle::nets)
      .def("iter", &SolverHandle::iter)
      .def("learning_rate", &SolverHandle::learning_rate)
      .def("param", SerializedParam)
      .def("solve", [](SolverHandle& self) { self.Run(&Solver::Solve); })
      .def("save_progress", [](SolverHandle& self) { self.Run(&Solver::SaveProgress); })
      .def("step",
           [](SolverHandle& self, std::int64_t count) { self.Run([=](Solver& solver) { solver.Step(count); }); })
      .def("apply_update", [](SolverHandle& self) { self.Run(&Solver::ApplyUpdate); })
      .def("snapshot", Snapshot)
      .def("restore", Restore)
      .def("resume", Resume)
      .def("broadcast_weights", BroadcastFromFirstRank)
      .def("add_callback", &SolverHandle::AddCallback);
  module.def("solver_type", [](const fs::path& file) {
    const QuietLoading quiet;
    return ReadSolver(file).param.type();
  });
}

}  // namespace framework::python

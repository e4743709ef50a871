#include <glog/logging.h>

#include <string>
#include <utility>

#include "framework/core/ranks.hpp"
#include "framework/io/files.hpp"
#include "framework/solver.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/cli/flags.hpp"
#include "tools/cli/progress_bar.hpp"
#include "tools/cli/ranks.hpp"
#include "tools/cli/signals.hpp"
#include "tools/commands/commands.hpp"

DEFINE_string(solver, "", "the solver's prototxt");
DEFINE_string(snapshot, "", "a .solverstate file to resume from");
DEFINE_bool(resume, false, "go on from the newest complete snapshot, or start afresh if there is none");
DEFINE_string(sigint_effect, "stop", "what Ctrl-C does: stop, snapshot or none");
DEFINE_string(sighup_effect, "snapshot", "what SIGHUP does: stop, snapshot or none");

namespace framework::tools {
namespace {

SolverAction ParseEffect(const char* flag, const std::string& effect) {
  if (effect == "stop") return SolverAction::kStop;
  if (effect == "snapshot") return SolverAction::kSnapshot;
  if (effect == "none") return SolverAction::kNone;
  throw Error(Text("--", flag, " is \"", effect, "\"; use stop, snapshot or none"));
}

SolverOptions OptionsFromFlags() {
  SolverOptions options;
  options.precision = PrecisionFlag();
  if (IsGiven("level")) options.level = FLAGS_level;
  options.stages = SplitAtCommas(FLAGS_stage);
  options.optimize = !FLAGS_unplanned;
  options.keep_all_blobs = false;
  options.overwrite = FLAGS_overwrite;
  return options;
}

void TrainOnRank() {
  if (!FLAGS_snapshot.empty() && !FLAGS_weights.empty()) {
    throw Error("--snapshot and --weights contradict each other; give --snapshot to resume, or --weights to fine-tune");
  }
  if (!FLAGS_snapshot.empty() && FLAGS_resume) {
    throw Error(
        "--snapshot and --resume contradict each other; give --snapshot for that one, or --resume for the newest");
  }
  const SolverAction on_sigint = ParseEffect("sigint_effect", FLAGS_sigint_effect);
  const SolverAction on_sighup = ParseEffect("sighup_effect", FLAGS_sighup_effect);
  const SolverOptions options = OptionsFromFlags();

  SolverDefinition definition = ReadSolver(FLAGS_solver);
  ChooseDeviceOfRank(definition);
  if (!FLAGS_snapshot.empty() || !FLAGS_weights.empty()) {
    definition.param.clear_weights();
    definition.origin.SetEntries("weights", {});
    for (const std::string& file : SplitPaths(FLAGS_weights)) definition.param.add_weights(file);
  }
  // The first rank reads weights and snapshots for all.
  if (!IsFirstRank()) definition.param.clear_weights();

  Solver solver(std::move(definition), options);
  LogPrecision(solver.net()->plan_options());
  if (!FLAGS_snapshot.empty() && IsFirstRank()) {
    LOG(INFO) << "Resuming from " << FLAGS_snapshot;
    solver.Restore(FLAGS_snapshot);
  }
  if (FLAGS_resume && IsFirstRank()) solver.Resume();

  const SignalWatcher signals(on_sigint, on_sighup);
  ProgressBar progress("Training", solver.param().max_iter(), solver.iter());
  solver.SetActionFunction([&] {
    if (IsFirstRank()) progress.Update(solver.iter());
    return SignalWatcher::TakeAction();
  });
  solver.Solve();
}

}  // namespace

Command TrainCommand() {
  return {
      .name = "train",
      .summary = "Trains a net, fine-tunes one or resumes a run",
      .usage = "--solver FILE [FLAGS]",
      .details =
          "Without --gpu or --cpu it follows the solver's solver_mode if that is stated, and otherwise takes a\n"
          "GPU if one is usable. --weights and --precision replace the solver's fields of those names.\n"
          "Stopping, by Ctrl-C or SIGTERM, takes the final snapshot first. With --resume, one command line serves\n"
          "a job that gets restarted: --weights then counts only for its first start.\n"
          "An earlier run's snapshots move to a folder PREFIX_earlier_N, unless --overwrite is given.\n"
          "With --gpu 0,1,2,3 or --gpu all, or under mpirun, each GPU or rank takes a batch of its own.",
      .required_flags = {"solver"},
      .optional_flags = WithNetFlags({"resume", "snapshot", "weights", "overwrite", "sigint_effect", "sighup_effect"}),
      .run = [] { RunOnRanks(TrainOnRank); }};
}

}  // namespace framework::tools

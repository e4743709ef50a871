#include "python/bindings/log.hpp"

#include <glog/logging.h>
#include <nanobind/stl/string.h>

#include <cstdlib>
#include <string>

#include "framework/core/ranks.hpp"

namespace framework::python {
namespace {

bool level_is_chosen = std::getenv("GLOG_minloglevel") != nullptr;

}  // namespace

void StartLog() {
  // The log is never destroyed, because other threads may write to it until the process ends.
  [[maybe_unused]] static const auto* log = google::IsGoogleLoggingInitialized() ? nullptr : new tools::ConsoleLog;
}

QuietLoading::QuietLoading() {
  StartLog();
  if (!level_is_chosen || !IsFirstRank()) quiet_.emplace();
}

void BindLog(nb::module_& module) {
  module.def("set_log_level", [](int level) {
    FLAGS_minloglevel = level;
    level_is_chosen = true;
  });
  module.def("log", [](const std::string& message) {
    StartLog();
    LOG(INFO) << message;
  });
}

}  // namespace framework::python

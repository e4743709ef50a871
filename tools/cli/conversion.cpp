#include "tools/cli/conversion.hpp"

#include <gflags/gflags.h>
#include <glog/logging.h>
#include <strings.h>

#include <exception>
#include <iomanip>

#include "framework/device.hpp"

DEFINE_string(backend, "lmdb", "the kind of database: lmdb or leveldb");

namespace framework::tools {

Backend ParseBackend(std::string_view what, const std::string& name) {
  if (::strcasecmp(name.c_str(), "lmdb") == 0) return Backend::kLmdb;
  if (::strcasecmp(name.c_str(), "leveldb") == 0) return Backend::kLevelDb;
  throw Error(Text(what, " is \"", name, "\"; use lmdb or leveldb"));
}

Backend BackendFlag() { return ParseBackend("--backend", FLAGS_backend); }

std::string NumberKey(std::int64_t number, int digits) { return Text(std::setfill('0'), std::setw(digits), number); }

void CancellableTask::Update(std::int64_t done) {
  if (SignalWatcher::TakeAction() == SolverAction::kStop) throw Error("interrupted; nothing was written");
  progress_.Update(done);
}

void CommitAll(const std::vector<DatabaseWriter*>& databases) {
  for (DatabaseWriter* database : databases) database->Finish();
  for (DatabaseWriter* database : databases) {
    database->Commit();
    LOG(INFO) << "Wrote " << database->size() << " records to " << database->path().string();
  }
}

int WorkerThreads() { return CpuThreads(); }

void InParallel(std::int64_t count, const std::function<void(std::int64_t)>& body) {
  std::vector<std::exception_ptr> errors(count);
#pragma omp parallel for schedule(dynamic) num_threads(WorkerThreads())
  for (std::int64_t i = 0; i < count; ++i) {
    try {
      body(i);
    } catch (...) {
      errors[i] = std::current_exception();
    }
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace framework::tools

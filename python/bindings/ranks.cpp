// This process's rank, and joining a multi-process job through NCCL or MPI.
#include <nanobind/stl/pair.h>

#include <cstring>
#include <utility>

#include "framework/parallel/job.hpp"
#include "framework/parallel/mpi.hpp"
#include "python/bindings/net.hpp"

namespace framework::python {
namespace {

void SetOwnRanks(int rank, int count) {
  const Ranks now = CurrentRanks();
  if (Job::Current() && (rank != now.rank || count != now.count)) {
    throw Error(Text("this process has joined a job as rank ", now.rank, " of ", now.count, ", which cannot change"));
  }
  SetRanks({rank, count});
}

nb::bytes NewId() {
  const NcclId id = NewNcclId();
  return nb::bytes(id.data(), id.size());
}

void JoinThroughNccl(const nb::bytes& bytes) {
  NcclId id{};
  if (bytes.size() != id.size()) throw nb::value_error("that is no uid; make one with caffe.NCCL.new_uid()");
  std::memcpy(id.data(), bytes.data(), id.size());
  const WithoutGil released;
  if (!Job::Current()) Job::JoinThroughNccl(id, CurrentRanks());
}

int JoinThroughMpi() {
  if (!Job::Current() && StartedByMpi()) Job::JoinThroughMpi();
  return Job::Current() ? Job::Current()->rank_on_machine() : 0;
}

}  // namespace

void BindRanks(nb::module_& module) {
  const nb::call_guard<WithoutGil> release_gil;
  module.def("ranks", [] { return std::pair(CurrentRanks().rank, CurrentRanks().count); });
  module.def("set_ranks", SetOwnRanks);
  module.def("in_job", [] { return Job::Current() != nullptr; });
  module.def("has_nccl", [] { return WhyNoNccl().empty(); }, release_gil);
  module.def("new_nccl_id", NewId);
  module.def("join_through_nccl", JoinThroughNccl);
  module.def("join_through_mpi", JoinThroughMpi, release_gil);
}

}  // namespace framework::python

#include "framework/io/solver_state.hpp"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "caffe.pb.h"
#include "framework/error.hpp"
#include "framework/io/binary_proto.hpp"
#include "framework/io/blob_proto.hpp"
#include "framework/io/content.hpp"
#include "framework/io/hdf5.hpp"

namespace framework {
namespace {

namespace fs = std::filesystem;

using BlobList = std::vector<std::shared_ptr<Blob>>;

// The schema leaves these fields of SolverState undeclared. Caffe skips them, and a script that edits a state keeps
// them.
constexpr int kChecksumsField = 9100;  // A fixed64, with the weights' checksum in its upper half.
constexpr int kCarriedField = 9101;    // Repeated BlobProto.
constexpr int kTypeField = 9102;       // A string.
constexpr int kLossesField = 9103;     // Repeated floats.
constexpr int kLossScaleField = 9104;  // A fixed64, with the factor's bits in its upper half.

std::uint64_t Pack(StoredSolverState::Checksums sums) { return std::uint64_t{sums.weights} << 32 | sums.values; }

StoredSolverState::Checksums Unpack(std::uint64_t both) {
  return {.weights = static_cast<std::uint32_t>(both >> 32), .values = static_cast<std::uint32_t>(both)};
}

std::uint64_t Pack(StoredSolverState::LossScale scale) {
  return std::uint64_t{std::bit_cast<std::uint32_t>(scale.factor)} << 32 | static_cast<std::uint32_t>(scale.good_steps);
}

StoredSolverState::LossScale UnpackLossScale(std::uint64_t both) {
  return {std::bit_cast<float>(static_cast<std::uint32_t>(both >> 32)), static_cast<std::int32_t>(both)};
}

void AddBlob(const fs::path& file, const char* list_name, const caffe::BlobProto& proto, BlobList& list) try {
  CopyFromProto(proto, *list.emplace_back(std::make_shared<Blob>()));
} catch (const Error& error) {
  throw Error(Origin(file.string()), Text(list_name, ' ', list.size() - 1, " is damaged: ", error.message()));
}

void ReadUndeclaredFields(const fs::path& file, const caffe::SolverState& proto, StoredSolverState& state) {
  using Field = google::protobuf::UnknownField;
  for (int i = 0; i < proto.unknown_fields().field_count(); ++i) {
    const Field& field = proto.unknown_fields().field(i);
    if (field.number() == kChecksumsField && field.type() == Field::TYPE_FIXED64) {
      state.checksums = Unpack(field.fixed64());
    } else if (field.number() == kCarriedField && field.type() == Field::TYPE_LENGTH_DELIMITED) {
      caffe::BlobProto blob;
      if (!blob.ParseFromString(field.length_delimited())) throw DamagedProto(file, "a solver state");
      AddBlob(file, "carried state", blob, state.carried);
    } else if (field.number() == kTypeField && field.type() == Field::TYPE_LENGTH_DELIMITED) {
      state.type = field.length_delimited();
    } else if (field.number() == kLossesField && field.type() == Field::TYPE_FIXED32) {
      state.losses.push_back(std::bit_cast<float>(field.fixed32()));
    } else if (field.number() == kLossScaleField && field.type() == Field::TYPE_FIXED64) {
      state.loss_scale = UnpackLossScale(field.fixed64());
    }
  }
}

void WriteUndeclaredFields(const StoredSolverState& state, caffe::SolverState& proto) {
  if (state.checksums) proto.mutable_unknown_fields()->AddFixed64(kChecksumsField, Pack(*state.checksums));
  if (state.loss_scale) proto.mutable_unknown_fields()->AddFixed64(kLossScaleField, Pack(*state.loss_scale));
  if (!state.type.empty()) proto.mutable_unknown_fields()->AddLengthDelimited(kTypeField, state.type);
  for (const float loss : state.losses) {
    proto.mutable_unknown_fields()->AddFixed32(kLossesField, std::bit_cast<std::uint32_t>(loss));
  }
  for (const auto& blob : state.carried) {
    caffe::BlobProto stored;
    ToProto(*blob, stored);
    proto.mutable_unknown_fields()->AddLengthDelimited(kCarriedField, stored.SerializeAsString());
  }
}

BlobList ReadGroup(const hdf5::File& in, const std::string& group) {
  BlobList blobs(in.List(group).size());
  for (std::size_t i = 0; i < blobs.size(); ++i) {
    const hdf5::Dataset dataset = in.Open(Text(group, '/', i));
    blobs[i] = std::make_shared<Blob>(dataset.shape());
    dataset.Read(blobs[i]->mutable_values());
  }
  return blobs;
}

void WriteGroup(const std::string& group, const BlobList& blobs, hdf5::FileWriter& out) {
  out.AddGroup(group);
  for (std::size_t i = 0; i < blobs.size(); ++i) out.Add(Text(group, '/', i), blobs[i]->shape(), blobs[i]->values());
}

Error NotAState(const fs::path& file) {
  return {Origin(file.string()), "is not a solver state; give a .solverstate, or load this file as weights"};
}

StoredSolverState ReadBinary(const fs::path& file) {
  caffe::SolverState proto;
  ReadBinaryProto(file, "a solver state", proto);
  if (!proto.has_iter() || (!proto.has_learned_net() && proto.history().empty())) throw NotAState(file);
  StoredSolverState state{
      .iter = proto.iter(), .current_step = proto.current_step(), .learned_net = proto.learned_net()};
  for (caffe::BlobProto& blob : *proto.mutable_history()) {
    AddBlob(file, "history", blob, state.history);
    caffe::BlobProto().Swap(&blob);  // Free each blob as soon as it is copied.
  }
  ReadUndeclaredFields(file, proto, state);
  if (proto.has_seed()) {
    state.position = {proto.seed(), proto.train_passes(), {proto.test_passes().begin(), proto.test_passes().end()}};
  }
  if (proto.has_minimum_loss()) state.plateau = {proto.minimum_loss(), proto.iter_last_event()};
  return state;
}

void WriteBinary(const fs::path& file, const StoredSolverState& state) {
  caffe::SolverState head;
  head.set_iter(static_cast<std::int32_t>(state.iter));
  head.set_learned_net(state.learned_net);
  head.set_current_step(state.current_step);
  if (state.position) {
    head.set_seed(state.position->seed);
    head.set_train_passes(state.position->train_passes);
    head.mutable_test_passes()->Add(state.position->test_passes.begin(), state.position->test_passes.end());
  }
  WriteUndeclaredFields(state, head);
  if (state.plateau) {
    head.set_minimum_loss(state.plateau->minimum_loss);
    head.set_iter_last_event(static_cast<std::int32_t>(state.plateau->last_event));
  }
  std::int64_t count = 0;
  for (const auto& blob : state.history) count += blob->count();
  BinaryProtoWriter out(file, count);
  out.Append(head);
  for (const auto& blob : state.history) {
    caffe::SolverState piece;
    ToProto(*blob, *piece.add_history());
    out.Append(piece);
  }
  out.Commit();
}

StoredSolverState ReadHdf5(const fs::path& file) {
  const hdf5::File in(file);
  if (!in.Has("iter")) throw NotAState(file);
  StoredSolverState state{.iter = in.Open("iter").ReadScalar<std::int64_t>(),
                          .current_step = in.Open("current_step").ReadScalar<std::int32_t>()};
  if (in.Has("learned_net")) state.learned_net = in.Open("learned_net").ReadString();
  state.history = ReadGroup(in, "history");
  if (in.Has("carried")) state.carried = ReadGroup(in, "carried");
  if (in.Has("type")) state.type = in.Open("type").ReadString();
  if (in.Has("losses")) state.losses = in.Open("losses").ReadAll<float>();
  if (in.Has("checksums")) state.checksums = Unpack(in.Open("checksums").ReadScalar<std::uint64_t>());
  if (in.Has("loss_scale")) state.loss_scale = UnpackLossScale(in.Open("loss_scale").ReadScalar<std::uint64_t>());
  if (in.Has("seed")) {
    state.position = {in.Open("seed").ReadScalar<std::uint64_t>(), in.Open("train_passes").ReadScalar<std::int64_t>(),
                      in.Open("test_passes").ReadAll<std::int64_t>()};
  }
  if (in.Has("minimum_loss")) {
    state.plateau = {in.Open("minimum_loss").ReadScalar<float>(),
                     in.Open("iter_last_event").ReadScalar<std::int64_t>()};
  }
  return state;
}

void WriteHdf5(const fs::path& file, const StoredSolverState& state) {
  hdf5::FileWriter out(file);
  out.AddNumber("iter", static_cast<std::int32_t>(state.iter));
  out.AddNumber<std::int32_t>("current_step", state.current_step);
  out.AddString("learned_net", state.learned_net);
  WriteGroup("history", state.history, out);
  if (!state.carried.empty()) WriteGroup("carried", state.carried, out);
  if (!state.type.empty()) out.AddString("type", state.type);
  if (!state.losses.empty()) out.Add<float>("losses", {std::ssize(state.losses)}, state.losses);
  if (state.loss_scale) out.AddNumber("loss_scale", Pack(*state.loss_scale));
  if (state.checksums) out.AddNumber("checksums", Pack(*state.checksums));
  if (state.position) {
    out.AddNumber("seed", state.position->seed);
    out.AddNumber("train_passes", state.position->train_passes);
    out.Add<std::int64_t>("test_passes", {std::ssize(state.position->test_passes)}, state.position->test_passes);
  }
  if (state.plateau) {
    out.AddNumber("minimum_loss", state.plateau->minimum_loss);
    out.AddNumber("iter_last_event", static_cast<std::int32_t>(state.plateau->last_event));
  }
  out.Commit();
}

}  // namespace

StoredSolverState ReadSolverState(const fs::path& file) {
  StoredSolverState state = ClassifyFile(file) == Content::kHdf5 ? ReadHdf5(file) : ReadBinary(file);
  std::int64_t smallest = std::min<std::int64_t>(state.iter, state.current_step);
  if (state.position) {
    smallest = std::min(smallest, state.position->train_passes);
    for (const std::int64_t passes : state.position->test_passes) smallest = std::min(smallest, passes);
  }
  if (const auto scale = state.loss_scale; scale && !(std::isnormal(scale->factor) && scale->factor > 0)) {
    throw Error(Origin(file.string()), Text("is damaged: its loss scale is ", scale->factor, "; use another snapshot"));
  }
  if (smallest < 0) {
    throw Error(Origin(file.string()), Text("is damaged: one of its counters is ", smallest, "; use another snapshot"));
  }
  return state;
}

void WriteSolverState(const fs::path& file, const StoredSolverState& state) {
  if (!std::in_range<std::int32_t>(state.iter)) {
    throw Error(Origin(file.string()), Text("cannot hold iteration ", state.iter, ": the format counts in 32 bits"));
  }
  (file.extension() == ".h5" ? WriteHdf5 : WriteBinary)(file, state);
}

}  // namespace framework

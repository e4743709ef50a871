#include <glog/logging.h>
#include <strings.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <ranges>
#include <set>

#include "framework/io/binary_proto.hpp"
#include "framework/io/database/datum.hpp"
#include "framework/net/internals.hpp"
#include "tools/cli/conversion.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/cli/flags.hpp"
#include "tools/commands/commands.hpp"

namespace framework::tools {
namespace {

enum Operand : std::uint8_t { kWeights, kModel, kBlobs, kDatabases, kBatches, kBackend, kDevice, kGpuId };

std::int64_t ParseBatches(const std::string& text) {
  std::int64_t batches = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, batches).ptr == end && batches > 0) return batches;
  throw Error(Text("BATCHES is \"", text, "\"; use a whole number from 1"));
}

// The optional last operands choose the device, so they are turned into --cpu or --gpu.
void SetDeviceFlags(const Operands& operands) {
  if (operands.size() <= kDevice) return;
  const std::string& device = operands[kDevice];
  if (::strcasecmp(device.c_str(), "CPU") == 0) {
    gflags::SetCommandLineOption("cpu", "true");
  } else if (::strcasecmp(device.c_str(), "GPU") == 0) {
    gflags::SetCommandLineOption("gpu", operands.size() > kGpuId ? operands[kGpuId].c_str() : "0");
  } else {
    throw Error(Text("the device is \"", device, "\"; use CPU or GPU"));
  }
}

void CheckDatabases(const std::vector<std::string>& paths, std::size_t blobs) {
  if (paths.size() != blobs || blobs == 0) {
    throw Error(Text("there are ", blobs, " blobs and ", paths.size(), " databases; give one database for each blob"));
  }
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    if (seen.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(path)) / "").second) continue;
    throw Error(Origin(path), "is named twice; give each blob a database of its own");
  }
}

// The other layers may lack weights, as a new head does when a backbone's features are wanted.
std::vector<const Layer*> LayersNeededFor(const Net& net, const std::vector<std::string>& blobs) {
  std::set<std::string> wanted(blobs.begin(), blobs.end());
  std::vector<const Layer*> needed;
  for (const auto& layer : net.layers() | std::views::reverse) {
    const auto is_wanted = [&](const std::string& top) { return wanted.contains(top); };
    if (std::ranges::none_of(layer->param().top(), is_wanted)) continue;
    needed.push_back(layer.get());
    wanted.insert(layer->param().bottom().begin(), layer->param().bottom().end());
  }
  return needed;
}

// Stores a Datum for each item of the blob. Any axes after the fourth are merged into the width.
void Store(const std::string& name, const Blob& blob, DatabaseWriter& database) {
  if (blob.count() == 0) return;
  const std::int64_t size = blob.count() / blob.num();
  constexpr std::int64_t kBytesPerValue = 5;
  if (size >= kMaxProtoBytes / kBytesPerValue) {
    throw Error(Text("the blob \"", name, "\" has ", size, " values an item, too many for a Datum; choose another"));
  }
  const ImageForm form{.channels = static_cast<int>(blob.channels()),
                       .height = static_cast<int>(blob.height()),
                       .width = static_cast<int>(size / blob.channels() / blob.height()),
                       .floats = true};
  for (std::int64_t item = 0; item < blob.num(); ++item) {
    const ImageView features{.form = form, .values = blob.cpu_data() + item * size, .planar = true};
    database.Put(NumberKey(database.size(), 10), SerializeDatum(features, 0));
  }
}

void ExtractFeatures(const Operands& operands) {
  const std::vector<std::string> blobs = SplitAtCommas(operands[kBlobs]);
  const std::vector<std::string> paths = SplitAtCommas(operands[kDatabases]);
  CheckDatabases(paths, blobs.size());
  const std::int64_t batches = ParseBatches(operands[kBatches]);
  const Backend backend = ParseBackend("BACKEND", operands[kBackend]);
  NetOptions options = NetOptionsFromFlags(caffe::TEST);
  options.plan.forward_only = true;
  options.plan.keep = blobs;
  SetDeviceFlags(operands);
  ChooseDevice();
  LogPrecision(options.plan);

  Net net(operands[kModel], options);
  net.LoadWeights(operands[kWeights]);
  GraphOf(net).missing_weights.Require(LayersNeededFor(net, blobs));
  RequireFilledInputs(net);

  CancellableTask task("Extracting", batches);
  std::deque<DatabaseWriter> databases;
  std::vector<DatabaseWriter*> all;
  all.reserve(paths.size());
  for (const std::string& path : paths) all.push_back(&databases.emplace_back(path, backend));
  for (std::int64_t batch = 0; batch < batches; ++batch) {
    net.Forward();
    for (std::size_t i = 0; i < blobs.size(); ++i) Store(blobs[i], net.blob(blobs[i]), databases[i]);
    task.Update(batch + 1);
  }
  CommitAll(all);
}

}  // namespace

Command ExtractFeaturesCommand() {
  return {
      .name = "extract_features",
      .summary = "Stores the values of a net's blobs in databases",
      .usage = "[FLAGS] WEIGHTS MODEL BLOB[,BLOB...] DB[,DB...] BATCHES BACKEND [CPU | GPU [ID]]",
      .details =
          "It runs the TEST net for BATCHES batches, and stores each item of each BLOB as a Datum of floats in its\n"
          "DB, which must not exist yet. BACKEND is lmdb or leveldb. With no device named, it takes a GPU if one is\n"
          "usable.",
      .optional_flags = WithNetFlags({}),
      .min_operands = kDevice,
      .max_operands = kGpuId + 1,
      .run_on = ExtractFeatures};
}

}  // namespace framework::tools

// The members of Net that load and save weights, in whichever format.
#include <glog/logging.h>

#include <algorithm>

#include "framework/core/units.hpp"
#include "framework/io/file_formats.hpp"
#include "framework/net/internals.hpp"

namespace framework {
namespace {

void Log(const WeightsReport& report, const std::filesystem::path& file) {
  const auto layers = [](const std::vector<std::string>& names) { return Plural(std::ssize(names), "layer"); };
  LOG(INFO) << "Loaded " << layers(report.loaded) << " from " << file.string() << (report.loaded.empty() ? "" : ": ")
            << Enumerate(report.loaded);
  LOG_IF(WARNING, !report.left_alone.empty())
      << "Left " << layers(report.left_alone) << " at the initial values, for lack of weights in " << file.string()
      << ": " << Enumerate(report.left_alone);
  LOG_IF(INFO, !report.ignored.empty()) << "Ignored " << layers(report.ignored)
                                        << " that the net does not have: " << Enumerate(report.ignored);
}

const WeightsFormat& FormatToSave(const std::filesystem::path& file, const std::string& name) {
  std::vector<std::string> names;
  for (const WeightsFormat& format : WeightsFormats()) {
    if (name.empty() ? std::ranges::count(format.extensions, file.extension()) > 0 : format.name == name) return format;
    names.emplace_back(format.name);
  }
  if (name.empty()) return WeightsFormats().back();
  throw Error(Text("there is no format of weights called \"", name, "\"; use one of ", Enumerate(names)));
}

}  // namespace

// NOLINTNEXTLINE(readability-make-member-function-const): the parameters are part of the net.
WeightsReport Net::LoadWeights(const std::filesystem::path& file) {
  const auto recognizes = [&](const WeightsFormat& format) { return format.recognizes(file); };
  WeightsReport report = std::ranges::find_if(WeightsFormats(), recognizes)->load(*this, file);
  GraphOf(*this).missing_weights.NoteLoaded(file, report);
  if (report.transform) GraphOf(*this).recorded_transform = report.transform;
  Log(report, file);
  return report;
}

void Net::RequireWeights() const {
  std::vector<const Layer*> all;
  for (const auto& layer : layers()) all.push_back(layer.get());
  GraphOf(*this).missing_weights.Require(all);
}

void Net::SaveWeights(const std::filesystem::path& file, const SaveOptions& options) const {
  FormatToSave(file, options.format).save(*this, file, options.with_diffs);
}

}  // namespace framework

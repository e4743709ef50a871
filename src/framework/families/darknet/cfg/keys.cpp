#include "framework/families/darknet/cfg/keys.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <optional>

namespace framework::darknet {
namespace {

// In each list, every key has a space before and after it.
constexpr std::string_view kRefusedUnlessZero =
    " xnor binary coordconv reverse maxpool_zero_nonmax bottleneck flatten ";
// These change only what training does, in ways that we lack.
constexpr std::string_view kUntrainableUnlessZero =
    " cbn assisted_excitation sway rotate stretch stretch_sway grad_centr classfix forced adversarial_lr attention"
    " contrastive unsupervised dynamic_minibatch weights_reject_freq equidistant_point badlabels_rejection_percentage"
    " num_sigmas_reject_badlabels ";

constexpr std::string_view kTrainingKeysOfNet =
    " learning_rate momentum decay max_batches policy burn_in power steps scales step scale gamma learning_rate_min"
    " sgdr_cycle sgdr_mult flip hue saturation exposure mosaic mosaic_bound resize_step track augment_speed"
    " sequential_subdivisions seq_scales blur gaussian_noise mixup letter_box adam B1 B2 eps ema_alpha"
    " contrastive_jit_flip contrastive_color ";
constexpr std::string_view kTrainingKeysOfHeads = " jitter resize random max ";

constexpr std::string_view kHarmlessAnywhere = " stream wait_stream bin_output ";
constexpr std::string_view kHarmlessInNet =
    " angle aspect max_crop min_crop cutmix loss_scale label_smooth_eps try_fix_nan max_chart_loss show_receptive_field"
    " optimized_memory workspace_size_limit_MB use_cuda_graph ";
constexpr std::string_view kHarmlessInHeads = " absolute log sqrt mask_scale show_details sim_thresh embedding_layer ";
constexpr std::string_view kHarmlessInLstm = " shortcut time_normalizer ";

bool Lists(std::string_view list, const std::string& key) { return list.find(' ' + key + ' ') != std::string::npos; }

bool IsKnown(const Section& section, const std::string& key) {
  if (Lists(kHarmlessAnywhere, key) || section.name() == "contrastive") return true;
  if (section.name() == "net") return Lists(kTrainingKeysOfNet, key) || Lists(kHarmlessInNet, key);
  if (section.name() == "conv_lstm") return Lists(kHarmlessInLstm, key);
  return IsHead(section) && (Lists(kTrainingKeysOfHeads, key) || Lists(kHarmlessInHeads, key) ||
                             key.starts_with("track_") || key.starts_with("dets_for_"));
}

std::optional<Error> FindFault(const Section& section, const Section::Entry& entry) {
  const auto fault = [&](const auto&... parts) {
    return Error(section.origin().AtLine(entry.line), Text('[', section.name(), "] ", parts...));
  };
  if (!entry.asked && !IsKnown(section, entry.key)) {
    return fault("has no key \"", entry.key, "\", so that line has no effect; correct or remove it");
  }
  if (entry.contradicted_at != 0) {
    return fault(entry.key, " has another value on line ", entry.contradicted_at, ", which has no effect; keep one");
  }
  if (entry.half_read) {
    return fault(entry.key, '=', entry.value, " is read only as far as its first number; write it as in 0.001");
  }
  return std::nullopt;
}

std::vector<Error> FindFaults(const Section& section) {
  std::vector<Error> faults;
  for (const Section::Entry& entry : section.entries()) {
    if (const std::optional<Error> fault = FindFault(section, entry)) faults.push_back(*fault);
  }
  for (const int line : section.stray_lines()) {
    faults.emplace_back(section.origin().AtLine(line),
                        "this line is not of the form key=value, so it has no effect; start it with #");
  }
  return faults;
}

}  // namespace

void RefuseUnsupportedKeys(const Section& section) {
  for (const Section::Entry& entry : section.entries()) {
    const std::string& key = entry.key;
    const bool refused = key == "tree" || (Lists(kRefusedUnlessZero, key) && section.Number(key, 0) != 0) ||
                         (key == "lstm_activation" && section.Word(key, "") != "tanh") ||
                         (key == "classfix" && section.Number(key, 0) < 0) ||
                         (key == "coords" && section.Number(key, 0) != 4);
    if (refused) section.Fail(key, " is not supported, and ignoring it would change the results; use a net without it");
  }
}

std::vector<std::string> UntrainableKeys(const Section& section) {
  std::vector<std::string> keys;
  for (const Section::Entry& entry : section.entries()) {
    const std::string& key = entry.key;
    const bool is_switch = Lists(kUntrainableUnlessZero, key) || (key == "random" && section.name() == "detection");
    if (is_switch ? section.Number(key, 0) != 0 : key == "map" && section.Has(key)) keys.push_back(key);
  }
  return keys;
}

void WarnOfIneffectiveLines(const Section& section) {
  for (const Error& fault : FindFaults(section)) LOG(WARNING) << fault.what();
}

void FindIneffectiveLines(const Cfg& cfg, Problems& problems) {
  for (const Error& fault : FindFaults(cfg.net)) problems.Add(fault);
  for (const Section& section : cfg.sections) {
    for (const Error& fault : FindFaults(section)) problems.Add(fault);
  }
}

}  // namespace framework::darknet

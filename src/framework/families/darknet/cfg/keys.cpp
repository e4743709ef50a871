#include "framework/families/darknet/cfg/keys.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <optional>

#include "framework/core/problems.hpp"

namespace framework::darknet {
namespace {

// In each list, every key has a space before and after it.
constexpr std::string_view kRefusedUnlessZero =
    " xnor binary flipped cbn coordconv antialiasing assisted_excitation sway rotate stretch stretch_sway reverse clip"
    " grad_centr dropblock maxpool_zero_nonmax bottleneck classfix dontload dontloadscales onlyforward dont_update"
    " burnin_update train_only_bn adam ema_alpha adversarial_lr contrastive dynamic_minibatch ";
constexpr std::string_view kRefused = " share_index tree map embedding_layer ";

constexpr std::string_view kTrainingKeysOfNet =
    " learning_rate momentum decay max_batches policy burn_in power steps scales step scale gamma learning_rate_min"
    " sgdr_cycle sgdr_mult flip hue saturation exposure mosaic mosaic_bound resize_step track augment_speed"
    " sequential_subdivisions seq_scales blur gaussian_noise mixup letter_box ";
constexpr std::string_view kTrainingKeysOfHeads = " jitter resize random max ";

constexpr std::string_view kHarmlessAnywhere = " stream wait_stream ";
constexpr std::string_view kHarmlessInNet =
    " angle aspect max_crop min_crop cutmix loss_scale label_smooth_eps try_fix_nan max_chart_loss show_receptive_field"
    " optimized_memory workspace_size_limit_MB use_cuda_graph ";
constexpr std::string_view kHarmlessInHeads = " absolute log sqrt mask_scale show_details sim_thresh ";
constexpr std::string_view kHarmlessInLstm = " shortcut time_normalizer ";

bool Lists(std::string_view list, const std::string& key) { return list.find(' ' + key + ' ') != std::string::npos; }

bool IsKnown(const Section& section, const std::string& key) {
  if (Lists(kHarmlessAnywhere, key)) return true;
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

}  // namespace

void RefuseUnsupportedKeys(const Section& section) {
  for (const Section::Entry& entry : section.entries()) {
    const std::string& key = entry.key;
    const bool refused = Lists(kRefused, key) || (Lists(kRefusedUnlessZero, key) && section.Number(key, 0) != 0) ||
                         (key == "weights_type" && section.Word(key, "") != "none") ||
                         (key == "lstm_activation" && section.Word(key, "") != "tanh") ||
                         (key == "coords" && section.Number(key, 0) != 4);
    if (refused) section.Fail(key, " is not supported, and ignoring it would change the results; use a net without it");
  }
}

void WarnOfIneffectiveLines(const Section& section) {
  for (const Section::Entry& entry : section.entries()) {
    if (const std::optional<Error> fault = FindFault(section, entry)) LOG(WARNING) << fault->what();
  }
}

void RequireEffectiveLines(const Cfg& cfg) {
  Problems problems;
  for (const char* key : {"blur", "gaussian_noise", "mixup"}) {
    if (cfg.net.Flag(key)) problems.Try([&] { cfg.net.Fail(key, " is not supported in training; remove it"); });
  }
  const auto check = [&](const Section& section) {
    for (const Section::Entry& entry : section.entries()) {
      if (const std::optional<Error> fault = FindFault(section, entry)) problems.Add(*fault);
    }
  };
  check(cfg.net);
  std::ranges::for_each(cfg.sections, check);
  problems.ThrowIfAny();
}

}  // namespace framework::darknet

// MILFrameLoss is the loss of situation recognition: the negative log-likelihood that any reference frame holds in any
// box of an image. It can also decode the best frame of each verb. docs/situation.md has the formulas.
//
// The bottoms are the role scores, the verb scores and the labels. The tops are the loss, and optionally the decoded
// frames and their scores. With predict_only there are no labels and no loss.
#include "framework/families/situation/layers/mil_frame_loss.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "framework/compute/table.hpp"
#include "framework/core/units.hpp"
#include "framework/families/situation/frame_structure.hpp"
#include "framework/families/situation/layers/mil_frame_loss_kernels.hpp"
#include "framework/io/files.hpp"
#include "framework/kit/array.hpp"
#include "framework/kit/total.hpp"
#include "framework/layers/loss/classifier_layer.hpp"

namespace framework::situation {
namespace {

class FrameLossLayer final : public FrameLoss {
 public:
  explicit FrameLossLayer(bool has_loss) : has_loss_(has_loss) {}

  Arity arity() const override { return has_loss_ ? Arity{2, kUnlimited, 1, 3} : Arity{1, kUnlimited, 2, 2}; }
  Traits traits() const override { return {.backward_reads = Reads::kBottom, .replayable = true}; }
  bool is_loss() const override { return has_loss_; }
  bool HasGradient(int bottom) const override { return has_loss_ && bottom + 1 < param().bottom_size(); }

  const FrameStructure& structure() const override { return structure_; }
  std::int64_t total_values() const override { return total_values_; }

  void Evaluate(Device device, const Blobs& bottom, const Blobs& top, Columns columns) override {
    const FrameModel model = ModelOn(device, bottom, columns, summaries_.Overwrite(device), log_q_.Overwrite(device));
    Launch(device, Teams(rows_ * num_roles(), mean_values()), SummariseRoles{model});
    Launch(device, Indices{rows_ * num_verbs(), slots()}, WeighVerbs{model, bottom[VerbBottom(bottom)]->data(device)});
    Launch(device, Teams(rows_, num_verbs()), NormaliseVerbs{model.log_q});
    if (has_loss_) ComputeLoss(device, model, *bottom.back(), *top[0]);
    if (top.size() > 1) Decode(device, model, *top[top.size() - 2], *top.back());
  }

  void Differentiate(Device device, const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom,
                     Columns columns) override {
    const auto gradient = [&](int i) { return propagate_down[i] ? bottom[i]->mutable_diff(device) : nullptr; };
    const FrameModel model = ModelOn(device, bottom, columns, summaries_.Modify(device), log_q_.Modify(device));
    Launch(device, Teams(rows_ * (num_roles() + 1), mean_values()),
           FrameGradient{model, ReferencesIn(device, *bottom.back()), events_.Read(device), top[0]->diff(device),
                         divisor(), Locate(device, gradients_, columns, gradient), gradient(VerbBottom(bottom))});
  }

 private:
  static constexpr char kValueGuard[] = "value";

  void LayerSetUp(const Blobs& bottom, const Blobs& top) override {
    CheckFields();
    if (has_loss_ && top.size() == 2) {
      Fail("it has 2 tops; give the loss alone, or the loss, the frames and their scores, or set predict_only");
    }
    ReadStructure();
    const int role_bottoms = VerbBottom(bottom);
    if (role_bottoms == num_roles()) return;
    if (role_bottoms != 1 || num_roles() == 0) {
      Fail("it has ", Plural(std::ssize(bottom), "bottom"), ", but takes ",
           std::ssize(bottom) - role_bottoms + num_roles(), ": one for each of the ", num_roles(), " roles in ",
           fields().structure(), " (or one for them all), then the verb scores",
           has_loss_ ? " and the labels" : ", and no labels with predict_only");
    }
    std::int64_t column = 0;
    for (const FrameStructure::Role& role : structure_.roles) {
      columns_.push_back(std::exchange(column, column + role.values));
    }
  }

  void CheckFields() const {
    if (fields().structure().empty()) {
      FailField("frame_loss_param.structure", " is missing; name the file that lists the verbs and their roles");
    }
    for (const auto& [name, count] : {std::pair{"references", fields().references()},
                                      {"maxlabels", fields().maxlabels()},
                                      {"bounding_boxes", fields().bounding_boxes()}}) {
      if (count < 1 || count > FrameStructure::kLargestCount) {
        FailField(Text("frame_loss_param.", name), " is ", count, "; use 1 to ", FrameStructure::kLargestCount);
      }
    }
    if (fields().mode() > 1) {
      FailField("frame_loss_param.mode", " is ", fields().mode(), "; use 0 for marginals, or 1 for the best frame");
    }
  }

  void ReadStructure() {
    structure_ = ReadFrameStructure(ResolvePath(fields().structure(), origin().file()));
    const auto& widest = *std::ranges::max_element(structure_.verbs, {}, &FrameStructure::Verb::roles);
    if (widest.roles >= slots()) {
      FailField("frame_loss_param.maxlabels", " is ", slots(), ", but the verb \"", widest.name, "\" at ",
                fields().structure(), ':', widest.line, " has ", Plural(widest.roles, "role"), "; use ",
                widest.roles + 1, " or more");
    }
    verbs_.Resize(num_verbs());
    std::ranges::transform(structure_.verbs, verbs_.Overwrite(Device::kCpu),
                           [](const FrameStructure::Verb& verb) { return VerbRoles{verb.first_role, verb.roles}; });
    roles_.Resize(num_roles());
    RoleSlot* roles = roles_.Overwrite(Device::kCpu);
    for (int i = 0; i < num_roles(); ++i) {
      const FrameStructure::Role& role = structure_.roles[i];
      roles[i] = {role.verb, i - structure_.verbs[role.verb].first_role + 1, role.values};
      total_values_ += role.values;
    }
  }

  // Only the bottoms' counts matter, and not their shapes.
  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const int verb_bottom = VerbBottom(bottom);
    if (bottom[verb_bottom]->count() % (boxes() * num_verbs()) != 0) {
      Fail(Describe(bottom, verb_bottom), " has to hold the verb scores, ", boxes() * num_verbs(),
           " an image: ", fields().structure(), " has ", Plural(num_verbs(), "verb"), ", and bounding_boxes is ",
           boxes());
    }
    rows_ = bottom[verb_bottom]->count() / num_verbs();
    const auto require = [&](int index, std::int64_t per_image, const auto& contents) {
      if (bottom[index]->count() == Count({images(), per_image})) return;
      Fail(Describe(bottom, index), " has to hold ", contents(), ": ", per_image, " an image, and ",
           Describe(bottom, verb_bottom), " has ", Plural(images(), "image"), " with bounding_boxes: ", boxes());
    };
    if (!columns_.empty()) require(0, Count({boxes(), total_values_}), [] { return "the scores of all the roles"; });
    for (int role = 0; columns_.empty() && role < num_roles(); ++role) {
      require(role, boxes() * structure_.roles[role].values, [&] { return "the scores of " + NameOf(role); });
    }
    if (has_loss_) {
      require(verb_bottom + 1, references() * slots(), [] { return "references x maxlabels labels"; });
      events_.Resize(Count({rows_, references()}));
      top[0]->Reshape({});
    }
    summaries_.Resize(rows_ * num_roles());
    log_q_.Resize(rows_ * num_verbs());
    if (top.size() == 1) return;
    top[top.size() - 2]->Reshape({images(), 1, 1, num_verbs() * slots()});
    top.back()->Reshape({images(), 1, 1, num_verbs()});
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    Evaluate(device, bottom, top, columns_);
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& propagate_down,
                const Blobs& bottom) override {
    Differentiate(device, top, propagate_down, bottom, columns_);
  }

  void ComputeLoss(Device device, const FrameModel& model, const Blob& labels, Blob& loss) {
    const IndexGuard verb_guard =
        context().Guard(device, *this, "verb", num_verbs(),
                        Text(fields().structure(), " has ", Plural(num_verbs(), "verb"),
                             ", and each reference starts with one: check the labels, references and maxlabels"));
    FrameEvent* events = events_.Overwrite(device);
    Launch(device, Indices{rows_ * references(), slots()},
           ScoreEvents{model, ReferencesIn(device, labels), verb_guard,
                       context().Guard(device, *this, kValueGuard, 0, ""), events});
    AddUp(device, workspace(), images(),
          NoisyOrTerms{events, boxes() * references(), divisor(), loss.mutable_data(device)});
  }

  void Decode(Device device, const FrameModel& model, Blob& frames, Blob& scores) const {
    const DecodedFrames out{frames.mutable_data(device), scores.mutable_data(device), slots()};
    if (fields().mode() == 0) {
      Launch(device, Teams(images() * (num_roles() + 1), mean_values()), DecodeMarginals{model, out});
    } else {
      Launch(device, Indices{images() * num_verbs(), boxes() * slots()}, DecodeBestFrames{model, out});
    }
  }

  std::optional<std::string> DescribeFault(std::string_view what, const std::string& value, int role) const override {
    if (what != kValueGuard) return std::nullopt;
    const std::string range = role == IndexGuard::kLastPosition
                                  ? "the values of its role"
                                  : Text("0..", structure_.roles[role].values - 1, ", the values of ", NameOf(role));
    return Text("value ", value, " is outside ", range, " in ", fields().structure(),
                "; correct the labels, or use -2 for a value that is unknown");
  }

  std::string NameOf(int role) const {
    const FrameStructure::Role& named = structure_.roles[role];
    return Text("the role \"", named.name, "\" of \"", structure_.verbs[named.verb].name, '"');
  }

  // Publishes a table of where each role's array is. `address(i)` returns the data or the diff of bottom i.
  template <class T, class Address>
  const RoleArray<T>* Locate(Device device, Table<RoleArray<T>>& table, Columns columns, const Address& address) const {
    std::vector<RoleArray<T>> arrays(num_roles());
    if (columns.empty()) {
      for (int role = 0; role < num_roles(); ++role) arrays[role] = {address(role), structure_.roles[role].values};
    } else if (T* whole = address(0)) {
      for (int role = 0; role < num_roles(); ++role) arrays[role] = {whole + columns[role], total_values_};
    }
    return table.Publish(device, std::move(arrays)).entries;
  }

  FrameModel ModelOn(Device device, const Blobs& bottom, Columns columns, RoleSummary* summaries, float* log_q) {
    return {.verbs = verbs_.Read(device),
            .roles = roles_.Read(device),
            .num_verbs = num_verbs(),
            .num_roles = num_roles(),
            .boxes = boxes(),
            .scores = Locate(device, scores_, columns, [&](int i) { return bottom[i]->data(device); }),
            .summaries = summaries,
            .log_q = log_q};
  }

  References ReferencesIn(Device device, const Blob& labels) const {
    return {labels.data(device), references(), slots()};
  }
  int VerbBottom(const Blobs& bottom) const { return static_cast<int>(bottom.size()) - (has_loss_ ? 2 : 1); }

  const caffe::FrameLossParameter& fields() const { return param().frame_loss_param(); }
  int num_verbs() const { return static_cast<int>(structure_.verbs.size()); }
  int num_roles() const { return static_cast<int>(structure_.roles.size()); }
  std::int64_t mean_values() const { return (total_values_ + num_verbs()) / (num_roles() + 1); }
  std::int64_t references() const { return fields().references(); }
  std::int64_t slots() const { return fields().maxlabels(); }
  std::int64_t boxes() const { return fields().bounding_boxes(); }
  std::int64_t images() const { return rows_ / boxes(); }
  float divisor() const {
    const LossDivisor divisor = DivisorOf(param().loss_param(), caffe::LossParameter::NONE, images(), images());
    return AtLeastOne(divisor.Given(static_cast<double>(images())));
  }

  bool has_loss_;
  FrameStructure structure_;
  std::int64_t total_values_ = 0;
  std::vector<std::int64_t> columns_;
  Array<VerbRoles> verbs_;
  Array<RoleSlot> roles_;

  std::int64_t rows_ = 0;
  Table<RoleArray<const float>> scores_;
  Table<RoleArray<float>> gradients_;
  Array<RoleSummary> summaries_;
  Array<float> log_q_;
  Array<FrameEvent> events_;
};

// The factory reads predict_only itself, because a net asks whether a layer is a loss before it attaches the fields.
const struct Registration {
  Registration() noexcept {
    RegisterLayer("MILFrameLoss", [](const caffe::LayerParameter& param) {
      return std::make_shared<FrameLossLayer>(!param.frame_loss_param().predict_only());
    });
  }
} kRegistration;

}  // namespace
}  // namespace framework::situation

// Runs every case below this folder, and those of the zoo. README.md describes them.
#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <iterator>
#include <memory>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "framework/memory_data.hpp"
#include "framework/solver.hpp"
#include "layer_test/nets.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/files.hpp"
#include "tests/support/hdf5.hpp"
#include "tests/support/snapshots.hpp"
#include "tests/support/tensor.hpp"
#include "tests/support/zoo.hpp"

namespace framework::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".case.h5";

struct Case {
  std::string name;  // Its path below this folder or the zoo's, less the extension.
  bool in_zoo = false;
  Device device = Device::kCpu;
  bool planned = false;
};

std::ostream& operator<<(std::ostream& out, const Case& test_case) { return out << test_case.name; }

fs::path CasesDir() { return SourceDir() / "tests/conformance"; }

std::vector<Case> InEveryWay(const std::set<std::string>& names, bool in_zoo) {
  std::vector<Case> cases;
  for (const std::string& name : names) {
    for (const Device device : {Device::kCpu, Device::kGpu}) {
      for (const bool planned : {false, true}) cases.push_back({name, in_zoo, device, planned});
    }
  }
  return cases;
}

std::vector<Case> FindCases() {
  std::set<std::string> names;
  std::error_code missing;  // GoogleTest fails a suite that has no cases.
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(CasesDir(), missing)) {
    const std::string path = entry.path().lexically_relative(CasesDir());
    if (path.ends_with(kExtension)) names.insert(path.substr(0, path.size() - kExtension.size()));
  }
  return InEveryWay(names, /*in_zoo=*/false);
}

std::vector<Case> ZooCases() {
  return InEveryWay(
      {"caffe/mtcnn/det1/det1", "caffe/mtcnn/det2/det2", "caffe/mtcnn/det3/det3", "caffe/slim-320/slim-320-trunk",
       "darknet/yolo-fastest-1.1/dog", "situation/head", "ssd/wechat_qrcode/detect"},
      /*in_zoo=*/true);
}

std::string TestName(const testing::TestParamInfo<Case>& info) {
  std::string name = info.param.name;
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return Text(name, info.param.planned ? "_Planned" : "_Unplanned",
              info.param.device == Device::kGpu ? "OnGpu" : "OnCpu");
}

std::vector<std::string> Words(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::pair<std::string, std::string> SplitAtFirstSlash(const std::string& path) {
  return {path.substr(0, path.find('/')), path.substr(path.find('/') + 1)};
}

class Cases : public testing::TestWithParam<Case> {
 protected:
  void RunCase(const fs::path& file) {
    scratch_.emplace().CopyContentsOf(file.parent_path());
    contents_ = ReadHdf5(file);
    tolerance_ = std::stod(Attribute("tolerance").value_or("1e-4"));
    Build();
    CompareNames();
    if (const auto weights = Attribute("weights")) net_->LoadWeights(*weights);
    for (const std::string& step : Steps()) {
      SCOPED_TRACE("step /" + step);
      RunForward(step);
      RunBackward(step);
    }
  }

 private:
  std::optional<std::string> Attribute(const std::string& path) const {
    const auto found = contents_.attributes.find(path);
    return found == contents_.attributes.end() ? std::nullopt : std::optional(found->second);
  }

  // The arrays whose paths start with `prefix`, named by the rest.
  Tensors Group(const std::string& prefix) const {
    Tensors group;
    for (const auto& [path, array] : contents_.arrays) {
      if (path.starts_with(prefix)) group[path.substr(prefix.size())] = array;
    }
    return group;
  }

  std::vector<std::string> Steps() const {
    std::vector<std::string> steps = {""};
    while (!Group(steps.back() + "next/").empty()) steps.push_back(steps.back() + "next/");
    return steps;
  }

  // A planned net keeps only the blobs that these groups name, which leaves it free to fuse the rest.
  PlanOptions Plan(const std::vector<std::string>& groups) const {
    if (!GetParam().planned) return Unplanned();
    std::set<std::string> names;
    for (const std::string& step : Steps()) {
      for (const std::string& group : groups) {
        for (const auto& [name, array] : Group(Text(step, group, '/'))) names.insert(name);
      }
    }
    PlanOptions plan = Planned();
    plan.keep.emplace(names.begin(), names.end());
    return plan;
  }

  void Build() {
    const PlanOptions plan = Plan({"inputs", "outputs", "output_diffs", "input_diffs"});
    if (const auto solver = Attribute("solver")) {
      solver_ = std::make_unique<Solver>(*solver, SolverOptions{.optimize = GetParam().planned});
      net_ = solver_->net();
      net_->SetPlanOptions(plan);
      for (std::size_t i = 0; i < solver_->test_nets().size(); ++i) {
        solver_->test_nets()[i]->SetPlanOptions(Plan({Text("test_outputs/", i)}));
      }
      if (const auto snapshot = Attribute("snapshot")) solver_->Restore(*snapshot);
      return;
    }
    net_ = std::make_shared<Net>(Attribute("model").value_or(""),
                                 NetOptions{.phase = Attribute("phase") == "TRAIN" ? caffe::TRAIN : caffe::TEST,
                                            .level = std::stoi(Attribute("level").value_or("0")),
                                            .stages = Words(Attribute("stages").value_or("")),
                                            .plan = plan});
  }

  void CompareNames() const {
    const std::map<std::string, std::vector<std::string>> lists = {
        {"layer_names", LayerNames(*net_)},
        {"blob_names", net_->blob_names()},
        {"input_names", BlobNames(*net_, net_->input_ids())},
        {"output_names", BlobNames(*net_, net_->output_ids())},
        {"param_names", ParameterNames(*net_)},
    };
    for (const auto& [key, names] : lists) {
      if (const auto expected = Attribute(key)) {
        EXPECT_EQ(names, Words(*expected)) << key;
      }
    }
  }

  void Compare(const std::string& what, const Tensor& actual, const Tensor& expected) const {
    EXPECT_TRUE(Agree(actual, expected, tolerance_)) << what;
  }

  // The arrays "data" and "labels" belong to the net's MemoryData layer.
  void FeedMemoryData(Tensors arrays) const {
    if (arrays.empty()) return;
    const auto owner = std::make_shared<const Tensors>(std::move(arrays));
    const Tensor& data = owner->at("data");
    dynamic_cast<MemoryDataSource&>(*net_->layers().front())
        .SetArrays(data.values.data(), owner->at("labels").values.data(), data.shape[0], owner);
  }

  void RunForward(const std::string& step) {
    for (const auto& [name, array] : Group(step + "params/")) {
      SetValues(Parameter(*net_, name), {Parameter(*net_, name).shape(), array.values});
    }
    for (const auto& [name, array] : Group(step + "inputs/")) SetValues(net_->blob(name), array);
    FeedMemoryData(Group(step + "memory/"));

    if (solver_) {
      solver_->Step(std::stoll(contents_.attributes.at(step + "iterations")));
    } else {
      net_->Forward();
    }

    for (const auto& [name, array] : Group(step + "outputs/"))
      Compare("output " + name, Values(net_->blob(name)), array);
    for (const auto& [name, array] : Group(step + "params_after/")) {
      Compare("parameter " + name, Values(Parameter(*net_, name)), array);
    }
    for (const auto& [path, array] : Group(step + "test_outputs/")) {
      const auto [index, name] = SplitAtFirstSlash(path);
      Compare("test output " + path, Values(solver_->test_nets().at(std::stoi(index))->blob(name)), array);
    }
    for (const auto& [path, array] : Group(step + "written/")) {
      const auto [file, name] = SplitAtFirstSlash(path);
      Compare("file " + path, ReadSnapshot(file)[name], array);
    }
  }

  void RunBackward(const std::string& step) {
    const Tensors input_gradients = Group(step + "input_diffs/");
    const Tensors parameter_gradients = Group(step + "param_diffs/");
    if (input_gradients.empty() && parameter_gradients.empty()) return;
    net_->ClearParamDiffs();
    for (const auto& [name, array] : Group(step + "output_diffs/")) SetGradients(net_->blob(name), array);
    net_->Backward();
    for (const auto& [name, array] : input_gradients)
      Compare("gradient of " + name, Gradients(net_->blob(name)), array);
    for (const auto& [name, array] : parameter_gradients) {
      Compare("gradient of parameter " + name, Gradients(Parameter(*net_, name)), array);
    }
  }

  std::optional<ScratchDir> scratch_;
  Hdf5Contents contents_;
  double tolerance_ = 0;
  std::unique_ptr<Solver> solver_;
  std::shared_ptr<Net> net_;
};

TEST_P(Cases, Match) {
  const std::string path = Text(GetParam().name, kExtension);
  const std::optional<fs::path> file = GetParam().in_zoo ? ZooPathOrSkip(path) : CasesDir() / path;
  if (file && (GetParam().device == Device::kCpu || UseGpuOrSkip())) RunCase(*file);
}

INSTANTIATE_TEST_SUITE_P(Conformance, Cases, testing::ValuesIn(FindCases()), TestName);
INSTANTIATE_TEST_SUITE_P(Zoo, Cases, testing::ValuesIn(ZooCases()), TestName);

}  // namespace
}  // namespace framework::test

// The training loop that a solver prototxt describes.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "caffe/net.hpp"
#include "caffe/util/benchmark.hpp"

namespace framework {
class Solver;
}  // namespace framework

namespace caffe {

namespace SolverAction {
enum Enum { NONE = 0, STOP = 1, SNAPSHOT = 2 };
}  // namespace SolverAction
using ActionCallback = std::function<SolverAction::Enum()>;

namespace detail {

class AnySolver {
 public:
  // `type` replaces that of the parameters, unless it is null.
  AnySolver(const SolverParameter& param, const char* type);
  AnySolver(const string& file, const char* type);
  virtual ~AnySolver() = default;

  void Solve(const char* resume_file = nullptr);
  void Solve(const string& resume_file) { Solve(resume_file.c_str()); }
  void Step(int iterations);
  void ApplyUpdate();
  void TestAll();
  void Snapshot();
  void Restore(const char* state_file);
  void SetActionFunction(const ActionCallback& function);

  const SolverParameter& param() const;
  const char* type() const { return param().type().c_str(); }
  int iter() const;
  float GetLearningRate() const;  // Returns the last update's.

 protected:
  vector<std::shared_ptr<framework::Net>> nets() const;  // The training net comes first.
  void AddCallback(const std::function<void()>& on_start, const std::function<void()>& on_gradients_ready);

 private:
  std::shared_ptr<framework::Solver> solver_;
};

vector<string> SolverTypes();

}  // namespace detail

template <typename Dtype>
class Solver : public detail::AnySolver {
 public:
  class Callback {
   public:
    virtual ~Callback() = default;

   protected:
    virtual void on_start() = 0;
    virtual void on_gradients_ready() = 0;
    friend class Solver;
  };

  explicit Solver(const SolverParameter& param, const char* type = nullptr) : detail::AnySolver(param, type) {
    WrapNets();
  }
  explicit Solver(const string& file, const char* type = nullptr) : detail::AnySolver(file, type) { WrapNets(); }

  shared_ptr<Net<Dtype>> net() { return net_; }
  const vector<shared_ptr<Net<Dtype>>>& test_nets() { return test_nets_; }

  void add_callback(Callback* callback) {
    AddCallback([callback] { callback->on_start(); }, [callback] { callback->on_gradients_ready(); });
  }

 protected:
  shared_ptr<Net<Dtype>> net_;
  vector<shared_ptr<Net<Dtype>>> test_nets_;

 private:
  void WrapNets() {
    for (const auto& engine : nets()) test_nets_.emplace_back(new Net<Dtype>(engine));
    net_ = test_nets_.front();
    test_nets_.erase(test_nets_.begin());
  }
};

}  // namespace caffe

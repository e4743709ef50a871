// A sequence of tasks that is run again and again. On the GPU, each segment of replayable tasks becomes a CUDA graph
// once its shapes repeat.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace framework {

struct Task {
  std::function<void()> run;
  bool replayable = false;
  // Host work that comes first on every run, such as checking shapes. Within a segment, every task prepares before any
  // runs. May be empty.
  std::function<void()> prepare;

  void operator()() const {
    if (prepare) prepare();
    run();
  }
};

class Program {
 public:
  Program(std::vector<Task> tasks, bool use_graphs);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  // `shapes` is a number that changes whenever a shape does, perhaps while tasks prepare. Returns how many graphs were
  // replayed.
  int Run(const std::uint64_t& shapes);

 private:
  class GraphSegment;
  std::vector<GraphSegment> segments_;
};

}  // namespace framework

// The host's half of a CUDA graph.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <unordered_map>
#include <vector>

#include "framework/core/buffer.hpp"

namespace framework {

// A graph replays kernels, but not the host code that kept each buffer's two sides in step. While a graph is captured,
// buffers leave their state alone and note each access here instead. Each replay then does the same bookkeeping from
// the notes, so no layer has to know whether it is being captured.
class Recording {
 public:
  enum class Access : std::uint8_t { kRead, kModify, kOverwrite };

  // Thrown by code that cannot be part of a graph. Nothing has run by then, so the work can be done eagerly instead.
  struct Interrupted : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  Recording();

  static Recording* Active();              // Returns this thread's active recording, or null.
  static void Forbid(const char* reason);  // Throws Interrupted if one is active.

  // Runs `work` with this recording active.
  void Record(const std::function<void()>& work);

  void Note(Buffer& buffer, Access access);
  void Note(Memory& memory);
  bool Writes(const Buffer& buffer) const;  // Returns whether the work recorded so far writes the buffer.
  void BeforeEachReplay(std::function<void()> work) { prologue_.push_back(std::move(work)); }
  void KeepAlive(std::shared_ptr<const void> object) { kept_.push_back(std::move(object)); }
  std::uint64_t id() const { return id_; }

  // Uploads what the graph reads. Returns false if the graph is out of date, because something was resized or has
  // moved.
  bool PrepareReplay() const;
  // Marks what the graph wrote.
  void FinishReplay() const;

 private:
  struct BufferUse {
    std::shared_ptr<Buffer> buffer;
    const Memory* memory;
    Extent extent;
    Format format;
    bool read;  // Whether the graph reads the values that the buffer had before it.
    bool written;
  };

  std::uint64_t id_;
  std::vector<BufferUse> buffers_;
  std::unordered_map<const Buffer*, std::size_t> buffer_index_;
  std::unordered_map<std::shared_ptr<Memory>, const std::byte*> addresses_;
  std::vector<std::function<void()>> prologue_;
  std::vector<std::shared_ptr<const void>> kept_;
};

}  // namespace framework

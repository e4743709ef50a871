#include "framework/data/item_source.hpp"

#include <algorithm>

#include "framework/core/threads.hpp"

namespace framework {

int DecodingThreads(std::int64_t batch_size) {
  return static_cast<int>(std::min<std::int64_t>(AvailableCores(), batch_size));
}

}  // namespace framework

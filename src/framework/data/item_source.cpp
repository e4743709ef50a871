#include "framework/data/item_source.hpp"

#include <omp.h>

#include <algorithm>

namespace framework {

int DecodingThreads(std::int64_t batch_size) {
  return static_cast<int>(std::min<std::int64_t>(omp_get_num_procs(), batch_size));
}

}  // namespace framework

// The process's device and seed, and the names that Caffe brings into its namespace.
#pragma once

#include <gflags/gflags.h>
#include <glog/logging.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <sstream>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "caffe/util/device_alternate.hpp"

#if __has_include(<boost/shared_ptr.hpp>)
#include <boost/make_shared.hpp>
#include <boost/shared_ptr.hpp>
#endif

#ifdef CAFFE_LAYER_PLUGIN
#include "caffe/detail/checks.hpp"
#endif

#define DISABLE_COPY_AND_ASSIGN(classname) \
 private:                                  \
  classname(const classname&) = delete;    \
  classname& operator=(const classname&) = delete

#define INSTANTIATE_CLASS(classname) template class classname<float>
#define INSTANTIATE_LAYER_GPU_FORWARD(classname) \
  template void classname<float>::Forward_gpu(const std::vector<Blob<float>*>&, const std::vector<Blob<float>*>&)
#define INSTANTIATE_LAYER_GPU_BACKWARD(classname)                                                          \
  template void classname<float>::Backward_gpu(const std::vector<Blob<float>*>&, const std::vector<bool>&, \
                                               const std::vector<Blob<float>*>&)
#define INSTANTIATE_LAYER_GPU_FUNCS(classname) \
  INSTANTIATE_LAYER_GPU_FORWARD(classname);    \
  INSTANTIATE_LAYER_GPU_BACKWARD(classname)

#define NOT_IMPLEMENTED ::caffe::detail::Fail("this pass of it is not implemented")

namespace cv {
class Mat;
}  // namespace cv

namespace caffe {

#if __has_include(<boost/shared_ptr.hpp>)
using boost::dynamic_pointer_cast;
using boost::shared_ptr;
using boost::static_pointer_cast;
#else
using std::dynamic_pointer_cast;
using std::shared_ptr;
using std::static_pointer_cast;
#endif
using std::fstream;
using std::ios;
using std::isinf;
using std::isnan;
using std::iterator;
using std::make_pair;
using std::map;
using std::ostringstream;
using std::pair;
using std::set;
using std::string;
using std::stringstream;
using std::vector;

// Parses the program's flags, and starts its log.
void GlobalInit(int* argc, char*** argv);

// The mode and the device apply to every thread.
class Caffe {
 public:
  enum Brew { CPU, GPU };

  class RNG {
   public:
    RNG() : engine_(rng_stream().engine_()) {}
    explicit RNG(unsigned int seed) : engine_(seed) {}
    void* generator() { return &engine_; }

   private:
    std::mt19937 engine_;
  };

  static Brew mode();
  static void set_mode(Brew mode);
  static void SetDevice(int device_id);
  static bool CheckDevice(int device_id);
  static int FindDevice(int start_id = 0);  // Returns -1 if no GPU from there on is usable.
  static void DeviceQuery();

  static void set_random_seed(unsigned int seed);
  static RNG& rng_stream();  // Each thread has its own.

  static int solver_count();
  static int solver_rank();
  static bool root_solver() { return solver_rank() == 0; }
};

namespace detail {

// Throws the exception that the library reports a mistake with. If nothing catches it, the program prints its message
// and ends with status 1.
[[noreturn]] void Fail(const std::string& message);

template <typename Dtype>
struct RequireFloat {
  static_assert(std::is_same<Dtype, float>::value,
                "Demitasse computes in float, not double; use Net<float> and the like");
};

// Returns Caffe's kind of pointer to an object that a standard one owns.
template <typename T>
shared_ptr<T> Share(const std::shared_ptr<T>& owner) {
  return shared_ptr<T>(owner.get(), [owner](T* /*object*/) {});
}

}  // namespace detail

}  // namespace caffe

// The random numbers that Caffe::set_random_seed starts.
#pragma once

#include <algorithm>
#include <random>

#include "caffe/common.hpp"

namespace caffe {

using rng_t = std::mt19937;

inline rng_t* caffe_rng() { return static_cast<rng_t*>(Caffe::rng_stream().generator()); }

template <typename Iterator, typename Generator = rng_t>
void shuffle(Iterator begin, Iterator end, Generator* generator = caffe_rng()) {
  std::shuffle(begin, end, *generator);
}

namespace detail {

template <typename Distribution, typename T>
void Draw(int count, Distribution distribution, T* values) {
  std::generate_n(values, count, [&] { return static_cast<T>(distribution(*caffe_rng())); });
}

}  // namespace detail

}  // namespace caffe

// What the functions of the C interface share.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <new>

#include "compat/darknet/darknet.h"
#include "framework/error.hpp"
#include "framework/families/darknet/preprocessing.hpp"

namespace framework::darknet::c {

// Keeps exceptions from reaching C.
auto OrExit(const auto& work) noexcept {
  try {
    return work();
  } catch (const std::exception& error) {
    std::cerr << Text("Error: ", error.what(), '\n');
    std::exit(EXIT_FAILURE);
  }
}

// Callers release these zeroed arrays with free.
template <class T>
T* Allocate(std::size_t count) {
  return OrExit([count] {
    void* block = std::calloc(std::max<std::size_t>(count, 1), sizeof(T));
    if (block == nullptr) throw Error("out of memory on the host");
    return static_cast<T*>(block);
  });
}

inline Planes PlanesOf(const image& picture) {
  if (std::min({picture.w, picture.h, picture.c}) < 1 || picture.data == nullptr) {
    throw Error(Text("an image of ", picture.w, " x ", picture.h, " x ", picture.c, " has no pixels"));
  }
  return {{picture.h, picture.w}, picture.c, picture.data};
}

}  // namespace framework::darknet::c

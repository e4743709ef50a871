// The types in which a blob's elements can be stored, and the one dispatch over them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "framework/device.hpp"
#include "framework/format.hpp"

namespace framework {

// A bfloat16 is the upper 16 bits of an fp32.
struct BFloat16 {
  std::uint16_t bits;
};

// An IEEE 754 half has 11 significant bits, and reaches from 6e-8 to 65504.
struct Float16 {
  std::uint16_t bits;
};

// The table of element types. It calls X(C++ type, DataType, name, further arguments...) for each.
#define FRAMEWORK_ELEMENT_TYPES(X, ...)       \
  X(float, kFloat, "fp32", __VA_ARGS__)       \
  X(BFloat16, kBFloat16, "bf16", __VA_ARGS__) \
  X(Float16, kFloat16, "fp16", __VA_ARGS__)

template <class T>
struct ElementType;

#define FRAMEWORK_DESCRIBE_TYPE(T, data_type, name, ...)       \
  template <>                                                  \
  struct ElementType<T> {                                      \
    static constexpr DataType kDataType = DataType::data_type; \
    static constexpr std::string_view kName = name;            \
  };
FRAMEWORK_ELEMENT_TYPES(FRAMEWORK_DESCRIBE_TYPE, )
#undef FRAMEWORK_DESCRIBE_TYPE

template <class T>
inline constexpr DataType kDataTypeOf = ElementType<T>::kDataType;

// Calls the generic lambda `[&]<class T>() {...}` with the C++ type of `type`, and returns its result.
template <class Function>
constexpr decltype(auto) WithType(DataType type, const Function& function) {
  switch (type) {
#define FRAMEWORK_CALL_WITH_TYPE(T, data_type, ...) \
  case DataType::data_type:                         \
    return function.template operator()<T>();
    FRAMEWORK_ELEMENT_TYPES(FRAMEWORK_CALL_WITH_TYPE, )
#undef FRAMEWORK_CALL_WITH_TYPE
  }
  __builtin_unreachable();
}

inline std::size_t SizeOf(DataType type) {
  return WithType(type, [&]<class T>() { return sizeof(T); });
}

inline std::string_view ToString(DataType type) {
  return WithType(type, [&]<class T>() { return ElementType<T>::kName; });
}

// Returns the type in which a net of this precision stores its activations.
constexpr DataType StorageType(Precision precision) {
  switch (precision) {
    case Precision::kFp32:
    case Precision::kTf32:
      return DataType::kFloat;
    case Precision::kBf16:
      return DataType::kBFloat16;
    case Precision::kFp16:
      return DataType::kFloat16;
  }
  __builtin_unreachable();
}

}  // namespace framework

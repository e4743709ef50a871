#include "framework/families/mxnet/params_file.hpp"

#include <algorithm>
#include <array>

#include "framework/families/mxnet/bytes.hpp"
#include "framework/io/files.hpp"
#include "framework/io/limits.hpp"
#include "framework/kit/lanes.hpp"

namespace framework::mxnet {
namespace {

constexpr std::uint64_t kFileMagic = 0x112;
constexpr std::uint32_t kVersion1 = 0xF993FAC8;
constexpr std::uint32_t kVersion2 = 0xF993FAC9;
constexpr std::uint32_t kVersion3 = 0xF993FACA;
constexpr std::int32_t kMostAxes = 32;

template <class T>
float Take(ByteReader& reader) {
  const T value = reader.Take<T>();
  if constexpr (std::is_same_v<T, Float16>) {
    return LoadOne(&value);
  } else {
    return static_cast<float>(value);
  }
}

struct ElementType {
  std::size_t size;
  float (*take)(ByteReader& reader);
};

template <class... T>
constexpr std::array<ElementType, sizeof...(T)> kTypesOf{{{sizeof(T), Take<T>}...}};
constexpr auto kDtypes = kTypesOf<float, double, Float16, std::uint8_t, std::int32_t, std::int8_t, std::int64_t>;

// The oldest arrays have no version, and start with their number of axes.
StoredArray TakeArray(ByteReader& reader) {
  const auto first = reader.Take<std::uint32_t>();
  const bool has_version = first >= kVersion1 && first <= kVersion3;
  if (has_version && first != kVersion1 && reader.Take<std::int32_t>() != 0) {
    throw Error("has a sparse array; store it as a dense one, with tostype('default')");
  }
  const auto axes = has_version ? reader.Take<std::int32_t>() : static_cast<std::int32_t>(first);
  if (axes == (first == kVersion3 ? -1 : 0)) return {.shape = {0}};
  if (axes < 0 || axes > kMostAxes) throw Error(Text("is damaged: an array has ", axes, " axes"));
  StoredArray array;
  std::uint64_t count = 1;
  for (int axis = 0; axis < axes; ++axis) {
    const std::int64_t size = has_version ? reader.Take<std::int64_t>() : reader.Take<std::uint32_t>();
    if (size < 0 || __builtin_mul_overflow(count, size, &count))
      throw Error(Text("is damaged: an axis has the size ", size));
    array.shape.push_back(size);
  }
  reader.Take<std::uint64_t>();  // The device that the array was on.
  array.dtype = reader.Take<std::int32_t>();
  if (array.dtype < 0 || array.dtype >= std::ssize(kDtypes)) {
    throw Error(Text("has an array of dtype ", array.dtype, "; store it as float32"));
  }
  array.bytes = reader.TakeBytes(count, kDtypes.at(array.dtype).size);
  return array;
}

template <class... T>
void Append(std::string& bytes, T... values) {
  (bytes.append(std::bit_cast<std::array<char, sizeof(T)>>(values).data(), sizeof(T)), ...);
}

}  // namespace

void StoredArray::CopyTo(std::span<float> values) const {
  ByteReader reader(bytes);
  if (dtype == 0) {
    reader.TakeBytes(values.size_bytes()).copy(reinterpret_cast<char*>(values.data()), values.size_bytes());
    return;
  }
  std::ranges::generate(values, [&, take = kDtypes.at(dtype).take] { return take(reader); });
}

bool IsParamsFile(const std::filesystem::path& file) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored)) return false;
  std::string head;
  InputFile(file).Read(sizeof(kFileMagic), head);
  return head.size() == sizeof(kFileMagic) && ByteReader(head).Take<std::uint64_t>() == kFileMagic;
}

std::vector<StoredArray> ParseParams(std::string_view bytes) {
  ByteReader reader(bytes);
  if (reader.Take<std::uint64_t>() != kFileMagic) throw Error("is no MXNet parameter file");
  reader.Take<std::uint64_t>();
  const auto count = reader.Take<std::uint64_t>();
  if (count > kMaxStoredItems) throw Error(Text("has ", count, " arrays, and the limit is ", kMaxStoredItems));
  std::vector<StoredArray> arrays;
  while (arrays.size() < count) arrays.push_back(TakeArray(reader));
  if (reader.Take<std::uint64_t>() != count) throw Error("does not name its arrays; save a dict of them, not a list");
  for (StoredArray& array : arrays) array.name = reader.TakeBytes(reader.Take<std::uint64_t>());
  if (!reader.rest().empty()) throw Error(Text("is damaged: ", reader.rest().size(), " bytes follow its last name"));
  return arrays;
}

std::string SerializeParams(std::span<const StoredArray> arrays) {
  constexpr std::int32_t kDense = 0;
  constexpr std::int32_t kOnCpu = 1;
  std::string bytes;
  Append(bytes, kFileMagic, std::uint64_t{0}, std::uint64_t{arrays.size()});
  for (const StoredArray& array : arrays) {
    Append(bytes, kVersion2, kDense, static_cast<std::int32_t>(array.shape.size()));
    for (const std::int64_t size : array.shape) Append(bytes, size);
    Append(bytes, kOnCpu, std::int32_t{0}, array.dtype);
    bytes += array.bytes;
  }
  Append(bytes, std::uint64_t{arrays.size()});
  for (const StoredArray& array : arrays) {
    Append(bytes, std::uint64_t{array.name.size()});
    bytes += array.name;
  }
  return bytes;
}

}  // namespace framework::mxnet

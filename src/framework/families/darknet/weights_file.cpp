#include "framework/families/darknet/weights_file.hpp"

#include <bit>
#include <cstring>
#include <optional>
#include <string>

#include "framework/error.hpp"
#include "framework/io/files.hpp"

namespace framework::darknet {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Version {
  std::uint32_t major_number = 0;
  std::uint32_t minor_number = 2;
  std::uint32_t revision = 5;

  std::size_t seen_bytes() const { return 10 * major_number + minor_number >= 2 ? 8 : 4; }
};

// No other file of weights starts with three small numbers: in a protobuf message, no tag is 0.
std::optional<Version> VersionOf(const std::string& bytes) {
  constexpr std::uint32_t kLimit = 256;
  Version version;
  if (bytes.size() < sizeof(version)) return std::nullopt;
  std::memcpy(&version, bytes.data(), sizeof(version));
  const std::uint32_t release = version.major_number | version.minor_number;
  return release != 0 && (release | version.revision) < kLimit ? std::optional(version) : std::nullopt;
}

template <class T>
std::string_view BytesOf(const T* values, std::size_t count = 1) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

}  // namespace

bool IsWeightsFile(const std::filesystem::path& file) {
  std::string head;
  InputFile(file).Read(sizeof(Version), head);
  return VersionOf(head).has_value();
}

WeightsFile ReadWeightsFile(const std::filesystem::path& file) {
  const std::string bytes = ReadFile(file);
  const std::optional<Version> version = VersionOf(bytes);
  if (!version || bytes.size() < sizeof(Version) + version->seen_bytes()) {
    throw Error(Origin(file.string()), "lacks the whole header of Darknet's weights; copy or download it again");
  }
  WeightsFile weights;
  std::memcpy(&weights.seen, bytes.data() + sizeof(Version), version->seen_bytes());
  const std::string_view rest = std::string_view(bytes).substr(sizeof(Version) + version->seen_bytes());
  weights.values.resize(rest.size() / sizeof(float));
  weights.spare_bytes = static_cast<int>(rest.size() % sizeof(float));
  rest.copy(reinterpret_cast<char*>(weights.values.data()), rest.size() - weights.spare_bytes);
  return weights;
}

void WriteWeightsFile(const std::filesystem::path& file, const WeightsFile& weights) {
  const Version version;
  AtomicFile out(file);
  out.Write(BytesOf(&version));
  out.Write(BytesOf(&weights.seen));
  out.Write(BytesOf(weights.values.data(), weights.values.size()));
  out.Commit();
}

}  // namespace framework::darknet

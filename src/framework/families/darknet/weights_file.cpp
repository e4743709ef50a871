#include "framework/families/darknet/weights_file.hpp"

#include <algorithm>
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

  bool is_numbered() const {
    const std::uint32_t release = major_number | minor_number;
    return release != 0 && (release | revision) < 256;
  }
  bool is_zero() const { return (major_number | minor_number | revision) == 0; }
  // The oldest files have the learning rate, the momentum and the decay in place of the three numbers.
  bool is_oldest() const {
    const auto is_fraction = [](std::uint32_t word) { return word <= std::bit_cast<std::uint32_t>(1.F); };
    return std::max(major_number, minor_number) > 1000 && is_fraction(major_number) && is_fraction(minor_number) &&
           is_fraction(revision);
  }
  std::size_t seen_bytes() const { return is_numbered() && 10 * major_number + minor_number >= 2 ? 8 : 4; }
};

// No other file of weights starts with three small numbers: in a protobuf message, no tag is 0.
std::optional<Version> VersionOf(const std::string& bytes, const std::filesystem::path& file) {
  Version version;
  if (bytes.size() < sizeof(version)) return std::nullopt;
  std::memcpy(&version, bytes.data(), sizeof(version));
  const bool has_usual_name = file.extension() == ".weights" || file.stem().extension() == ".conv";
  const bool fits = version.is_numbered() || (has_usual_name && (version.is_zero() || version.is_oldest()));
  return fits ? std::optional(version) : std::nullopt;
}

template <class T>
std::string_view BytesOf(const T* values, std::size_t count = 1) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

}  // namespace

bool IsWeightsFile(const std::filesystem::path& file) {
  std::string head;
  InputFile(file).Read(sizeof(Version), head);
  return VersionOf(head, file).has_value();
}

WeightsFile ReadWeightsFile(const std::filesystem::path& file) {
  const std::string bytes = ReadFile(file);
  const std::optional<Version> version = VersionOf(bytes, file);
  if (!version || bytes.size() < sizeof(Version) + version->seen_bytes()) {
    throw Error(Origin(file.string()), "lacks the whole header of Darknet's weights; copy or download it again");
  }
  if (bytes.find_first_not_of('\0') == std::string::npos) {
    throw Error(Origin(file.string()), "holds nothing but zeros; copy or download it again");
  }
  WeightsFile weights{.has_short_count = version->seen_bytes() == 4, .transposes_matrices = version->is_oldest()};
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

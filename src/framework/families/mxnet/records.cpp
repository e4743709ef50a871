#include "framework/families/mxnet/records.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ranges>

#include "framework/core/problems.hpp"
#include "framework/core/units.hpp"
#include "framework/families/mxnet/bytes.hpp"

namespace framework::mxnet {
namespace {

constexpr std::string_view kMagic = "\x0A\x23\xD7\xCE";

// A record that holds the magic number is cut there into parts.
enum Part : std::uint8_t { kWhole, kFirst, kMiddle, kLast };

bool IsWhole(float number, float least, float most) {
  return number >= least && number <= most && number == std::trunc(number);
}

ListEntry ParseLine(const ListLine& line) {
  std::vector<std::string_view> fields;
  for (const auto field : line.text | std::views::split('\t')) fields.emplace_back(field.begin(), field.end());
  if (fields.size() < 3) throw Error("needs an id, a label and a path, with tabs between");
  std::vector<float> label;
  for (const std::string_view field : std::span(fields).subspan(1, fields.size() - 2)) {
    const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), label.emplace_back());
    if (error != std::errc() || end != field.data() + field.size())
      throw Error(Text("has \"", field, "\" for a number"));
  }
  return {line.number, std::string(Unquote(fields.back())), BoxesIn(label)};
}

}  // namespace

bool RecordFile::Recognizes(const std::filesystem::path& file) {
  std::string head;
  InputFile(file).Read(kMagic.size(), head);
  return head == kMagic;
}

RecordFile::RecordFile(const std::filesystem::path& file) : origin_(file.string()), file_(file) {
  for (std::int64_t offset = 0; offset < file_.size(); offset = Walk(offset, nullptr)) offsets_.push_back(offset);
  if (offsets_.empty()) throw Error(origin_, "has no record");
}

std::string RecordFile::Read(std::int64_t index) const {
  std::string record;
  Walk(offsets_[index], &record);
  return record;
}

std::int64_t RecordFile::Walk(std::int64_t offset, std::string* record) const {
  constexpr int kLengthBits = 29;
  const std::int64_t start = offset;
  for (std::uint32_t part = kFirst; part == kFirst || part == kMiddle;) {
    std::array<char, 8> bytes{};
    ReadAt(offset, bytes);
    ByteReader header({bytes.data(), bytes.size()});
    const bool has_magic = header.TakeBytes(kMagic.size()) == kMagic;
    const auto word = header.Take<std::uint32_t>();
    const std::int64_t length = word & ((1U << kLengthBits) - 1);
    part = word >> kLengthBits;
    if (!has_magic || part > kLast || (part <= kFirst) != (offset == start)) {
      throw Error(origin_, Text("is damaged at byte ", offset, ", where a record or a part of one should start"));
    }
    const std::int64_t first = offset + std::ssize(bytes);
    if (first + length > file_.size()) throw Error(origin_, Text("is cut short in the record at byte ", start));
    if (first + length - start > kMaxRecordBytes) {
      throw Error(origin_, Text("the record at byte ", start, " is over the limit of ", ByteSize(kMaxRecordBytes)));
    }
    if (record != nullptr) {
      if (offset != start) record->append(kMagic);
      record->resize(record->size() + length);
      ReadAt(first, std::span(*record).last(length));
    }
    offset = first + (length + 3) / 4 * 4;
  }
  return offset;
}

void RecordFile::ReadAt(std::int64_t offset, std::span<char> out) const {
  if (pread(file_.descriptor(), out.data(), out.size(), offset) != std::ssize(out)) {
    throw Error(origin_, Text("is cut short, or cannot be read, at byte ", offset));
  }
}

ImageRecord ParseImageRecord(std::string_view record) {
  ByteReader reader(record);
  const auto count = reader.Take<std::uint32_t>();
  ImageRecord parsed{.label = {reader.Take<float>()}};
  reader.TakeBytes(2, sizeof(std::uint64_t));  // The two ids.
  if (count > 0) {
    ByteReader numbers(reader.TakeBytes(count, sizeof(float)));
    parsed.label.resize(count);
    std::ranges::generate(parsed.label, [&] { return numbers.Take<float>(); });
  }
  parsed.image = reader.rest();
  return parsed;
}

std::vector<detection::GroundTruth> BoxesIn(std::span<const float> label) {
  constexpr float kLargest = 1 << 24;
  constexpr float kFarOutside = 2;
  if (label.size() < 2 || !IsWhole(label[0], 2, std::min(static_cast<float>(label.size()), kLargest)) ||
      !IsWhole(label[1], 5, kLargest) ||
      (label.size() - static_cast<std::size_t>(label[0])) % static_cast<std::size_t>(label[1]) != 0) {
    throw Error(Text("has a label of ", Plural(std::ssize(label), "number"),
                     " that lists no boxes; it has to hold the ",
                     "header's width, an object's width of 5 or more, and whole objects. Give im2rec --pack-label"));
  }
  const auto width = static_cast<std::size_t>(label[1]);
  std::vector<detection::GroundTruth> boxes;
  for (auto at = static_cast<std::size_t>(label[0]); at < label.size(); at += width) {
    const std::span<const float> object = label.subspan(at, width);
    if (object[0] == -1) continue;
    if (!IsWhole(object[0], 0, kLargest - 1)) throw Error(Text("has the class ", object[0], "; count them from 0"));
    for (const float corner : object.subspan(1, 4)) {
      if (!(std::abs(corner) <= kFarOutside))
        throw Error(Text("has a corner at ", corner, "; use fractions of the image"));
    }
    boxes.push_back({.label = static_cast<int>(object[0]),
                     .box = detection::Box::From(&object[1]),
                     .difficult = width > 5 && object[5] != 0});
  }
  return boxes;
}

std::vector<ListEntry> ReadRecordList(const std::filesystem::path& file) {
  std::vector<ListEntry> entries;
  Problems problems;
  for (const ListLine& line : ReadList(file)) {
    try {
      entries.push_back(ParseLine(line));
    } catch (const Error& error) {
      problems.Add({Origin(file.string(), line.number), "this line " + error.message()});
    }
  }
  problems.ThrowIfAny();
  if (entries.empty()) throw Error(Origin(file.string()), "lists no image");
  return entries;
}

}  // namespace framework::mxnet

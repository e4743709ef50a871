// Reads an LMDB by walking its tree of pages. LMDB's library maps the file and trusts it, so a damaged page, or a file
// that is replaced during training, would end the process with a signal. It also reads only its own version's format.
#include <unistd.h>

#include <bit>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/io/database/backends.hpp"
#include "framework/io/files.hpp"
#include "framework/io/foreign_formats.hpp"

namespace framework {
namespace {

namespace fs = std::filesystem;

// These are the structures in LMDB's file, which are in the machine's own byte order.
//
// A page starts with its number, and in LMDB 1.0 a transaction's. The header's remaining fields follow.
struct PageFields {
  static constexpr std::uint16_t kBranch = 0x01;
  static constexpr std::uint16_t kLeaf = 0x02;
  static constexpr std::uint16_t kKinds = 0x6F;

  std::uint16_t unused;
  std::uint16_t flags;
  std::uint16_t end_of_offsets;  // The nodes' offsets follow the header, and end here.
  std::uint16_t start_of_nodes;
};

// A node is followed by its key. In a leaf, the value comes next, or the number of the page where a large value starts.
struct Node {
  static constexpr std::uint16_t kLargeValue = 0x01;
  static constexpr std::uint16_t kSeveralValues = 0x04;

  std::uint32_t size;  // The value's size. In a branch, this and `flags` hold the child's page number.
  std::uint16_t flags;
  std::uint16_t key_size;
};

struct Tree {
  std::uint32_t page_size;  // Only the tree of free pages sets this.
  std::uint16_t flags;
  std::uint16_t depth;
  std::uint64_t pages_by_kind[3];
  std::uint64_t records;
  std::uint64_t root;
};

// Each of the first two pages holds one. The one with the later transaction is current.
struct Meta {
  static constexpr std::uint32_t kMagic = 0xBEEFC0DE;

  std::uint32_t magic;
  std::uint32_t version;
  std::uint64_t map[2];
  Tree free_pages;
  Tree data;
  std::uint64_t last_page;
  std::uint64_t transaction;
};

struct FileFormat {
  std::uint32_t version;
  std::size_t header_bytes;
  std::size_t offsets_base;  // The place in a page from which its offsets count.
  bool pads_keys;            // Whether a value starts at an even offset.
};
constexpr FileFormat kFormats[] = {{1, 16, 0, false}, {3, 24, 24, true}};  // These are LMDB 0.9 and 1.0.

template <class T>
T Load(std::string_view bytes, std::size_t offset = 0) {
  T value;
  std::memcpy(&value, &bytes[offset], sizeof(value));
  return value;
}

class Lmdb final : public Database {
 public:
  Lmdb(const fs::path& path, const fs::path& data_file) : Database(path), file_(data_file) {
    RefuseForeignFormat(data_file, "a database");
    if (const Content content = ClassifyFile(data_file); content != Content::kBinary) {
      throw WrongContent(data_file, content, "a database");
    }
    ReadMeta(data_file);
    Rewind();
    // The last pages may be free, and then need not be in the file. Otherwise it is truncated, which is best said now.
    if (static_cast<std::uint64_t>(file_.size()) / page_size_ > meta_.last_page) return;
    while (Skip()) {
    }
    Rewind();
  }

  std::int64_t size() const override { return static_cast<std::int64_t>(meta_.data.records); }

  std::optional<Record> Next() override {
    if (!Skip()) return std::nullopt;
    const Entry& entry = entries_[next_entry_ - 1];
    if (entry.large_offset == 0) return Record(leaf_, entry.key, entry.value);
    return Record(leaf_, entry.key, entry.large_size, [this, offset = entry.large_offset](std::span<char> value) {
      Read(offset, value);
      RequireUnchanged();
    });
  }

  bool Skip() override {
    while (next_entry_ == entries_.size()) {
      if (to_visit_.empty()) return false;
      VisitNextPage();
    }
    ++next_entry_;
    return true;
  }

  void Rewind() override {
    entries_.clear();
    to_visit_.clear();
    next_entry_ = records_seen_ = 0;
    if (meta_.data.records > 0) to_visit_.push_back({meta_.data.root, meta_.data.depth - 1});
  }

 private:
  struct PageInTree {
    std::uint64_t page;
    int levels_below;
  };

  // A record of the current leaf. A large value is elsewhere in the file.
  struct Entry {
    std::string_view key;
    std::string_view value;
    std::uint64_t large_offset = 0;
    std::uint64_t large_size = 0;
  };

  bool TryToRead(std::uint64_t offset, std::span<char> out) const {
    while (!out.empty()) {
      const ssize_t count = ::pread(file_.descriptor(), out.data(), out.size(), static_cast<off_t>(offset));
      if (count <= 0) return false;
      offset += count;
      out = out.subspan(count);
    }
    return true;
  }

  void Read(std::uint64_t offset, std::span<char> out) const {
    if (TryToRead(offset, out)) return;
    RequireUnchanged();
    FailDamaged(Text("it cannot be read from byte ", offset, " on"));
  }

  // Returns zeros where the file cannot be read.
  Meta MetaAt(std::uint64_t offset) const {
    Meta meta{};
    TryToRead(offset, {reinterpret_cast<char*>(&meta), sizeof(meta)});
    return meta;
  }

  Meta NewestMeta() const {
    const Meta first = MetaAt(format_.header_bytes);
    const Meta second = MetaAt(page_size_ + format_.header_bytes);
    return second.transaction > first.transaction ? second : first;
  }

  FileFormat FindFormat(const fs::path& data_file) const {
    constexpr std::size_t kHeaderBytesWith32Bits = 12;
    for (const std::size_t offset : {kFormats[0].header_bytes, kFormats[1].header_bytes, kHeaderBytesWith32Bits}) {
      const Meta meta = MetaAt(offset);
      if (meta.magic != Meta::kMagic) continue;
      for (const FileFormat& format : kFormats) {
        if (format.header_bytes == offset && format.version == meta.version) return format;
      }
      throw Error(Origin(data_file.string()),
                  Text("is an LMDB of format ", meta.version, offset == kHeaderBytesWith32Bits ? " for 32 bits" : "",
                       "; copy it with its own mdb_dump, and the mdb_load of LMDB 0.9 or 1.0 for 64 bits"));
    }
    FailDamaged("it is not an LMDB file, or its header is damaged");
  }

  void ReadMeta(const fs::path& data_file) {
    constexpr int kMaxLevels = 32;
    const auto require = [&](bool holds) {
      if (!holds) FailDamaged("its header is damaged");
    };
    format_ = FindFormat(data_file);
    page_size_ = MetaAt(format_.header_bytes).free_pages.page_size;
    require(std::has_single_bit(page_size_) && page_size_ >= 512 && page_size_ <= 65536);
    if (std::cmp_less(file_.size(), 2 * page_size_)) FailTruncated();
    const Meta second = MetaAt(page_size_ + format_.header_bytes);
    require(second.magic == Meta::kMagic && second.free_pages.page_size == page_size_);
    meta_ = NewestMeta();
    require(meta_.last_page < INT64_MAX / page_size_ - 1);
    if (meta_.data.records == 0) return require(meta_.data.root == UINT64_MAX);
    require(meta_.data.depth >= 1 && meta_.data.depth <= kMaxLevels);
    if (std::cmp_greater(meta_.data.records, file_.size())) FailTruncated();
  }

  // A writer reuses the pages of earlier transactions, so what was read is valid only if none has been committed since.
  void RequireUnchanged() const {
    const Meta now = NewestMeta();
    if (std::memcmp(&now, &meta_, sizeof(Meta)) == 0) return;
    throw Error(origin(), "has been changed while it was being read; let the program that writes it finish first");
  }

  [[noreturn]] void FailTruncated() const { FailDamaged(Text("it is truncated to ", file_.size(), " bytes")); }

  // Takes in the children of a branch, or the records of a leaf. After an error, the next call fails too.
  void VisitNextPage() {
    const PageInTree place = to_visit_.back();
    const auto require = [&](bool holds) {
      if (!holds) FailDamaged(Text("page ", place.page, " is damaged"));
    };
    const auto require_in_file = [&](std::uint64_t first_page, std::uint64_t bytes) {
      require(first_page <= meta_.last_page && bytes <= (meta_.last_page + 1 - first_page) * page_size_);
      if (std::cmp_greater(first_page * page_size_ + bytes, file_.size())) FailTruncated();
    };
    require_in_file(place.page, page_size_);
    const auto storage = std::make_shared<std::string>(page_size_, '\0');
    Read(place.page * page_size_, *storage);
    RequireUnchanged();

    const std::string_view page = *storage;
    const auto fields = Load<PageFields>(page, format_.header_bytes - sizeof(PageFields));
    const std::size_t end_of_offsets = format_.offsets_base + fields.end_of_offsets;
    const bool is_leaf = place.levels_below == 0;
    require(Load<std::uint64_t>(page) == place.page);
    require((fields.flags & PageFields::kKinds) == (is_leaf ? PageFields::kLeaf : PageFields::kBranch));
    require(end_of_offsets >= format_.header_bytes + sizeof(std::uint16_t) && end_of_offsets <= page_size_);

    std::vector<PageInTree> children;
    std::vector<Entry> entries;
    for (std::size_t at = format_.header_bytes; at + 1 < end_of_offsets; at += sizeof(std::uint16_t)) {
      const std::size_t start = format_.offsets_base + Load<std::uint16_t>(page, at);
      require(start >= end_of_offsets && start % 2 == 0 && start + sizeof(Node) <= page_size_);
      const auto node = Load<Node>(page, start);
      const std::size_t value = start + sizeof(node) + node.key_size + (format_.pads_keys ? node.key_size % 2 : 0);
      require(value <= page_size_ && !(is_leaf && (node.flags & Node::kSeveralValues)));
      const std::string_view key = page.substr(start + sizeof(node), node.key_size);
      if (!is_leaf) {
        children.push_back({node.size | std::uint64_t{node.flags} << 32, place.levels_below - 1});
      } else if (node.flags & Node::kLargeValue) {
        require(value + sizeof(std::uint64_t) <= page_size_);
        const auto first_page = Load<std::uint64_t>(page, value);
        require_in_file(first_page, format_.header_bytes + node.size);
        entries.push_back({key, {}, first_page * page_size_ + format_.header_bytes, node.size});
      } else {
        require(value + node.size <= page_size_);
        entries.push_back({key, page.substr(value, node.size)});
      }
    }
    if (is_leaf) {
      const std::uint64_t seen = records_seen_ + entries.size();
      require(to_visit_.size() == 1 ? seen == meta_.data.records : seen < meta_.data.records);
      records_seen_ = seen;
      entries_ = std::move(entries);
      next_entry_ = 0;
      leaf_ = storage;
    }
    to_visit_.pop_back();
    to_visit_.insert(to_visit_.end(), children.rbegin(), children.rend());
  }

  InputFile file_;
  FileFormat format_{};
  std::uint64_t page_size_ = 0;
  Meta meta_{};

  std::vector<PageInTree> to_visit_;  // A stack, whose last page comes next.
  std::shared_ptr<const std::string> leaf_;
  std::vector<Entry> entries_;
  std::size_t next_entry_ = 0;
  std::uint64_t records_seen_ = 0;
};

}  // namespace

std::unique_ptr<Database> OpenLmdb(const fs::path& path, const fs::path& data_file) {
  return std::make_unique<Lmdb>(path, data_file);
}

}  // namespace framework

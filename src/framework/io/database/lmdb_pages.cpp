#include "framework/io/database/lmdb_pages.hpp"

#include <unistd.h>

#include <bit>
#include <cstring>
#include <string_view>
#include <utility>

#include "framework/error.hpp"

namespace framework {
namespace {

// These are the structures in LMDB's file, which are in the machine's own byte order.
struct PageHeader {
  static constexpr std::uint16_t kBranch = 0x01;
  static constexpr std::uint16_t kLeaf = 0x02;
  static constexpr std::uint16_t kKinds = 0x6F;

  std::uint64_t number;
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

// Each of the first two pages holds a header. The one with the later transaction is current.
struct FileHeader {
  PageHeader page;
  std::uint32_t magic;
  std::uint32_t version;
  std::uint64_t map[2];
  Tree free_pages;
  Tree data;
  std::uint64_t last_page;
  std::uint64_t transaction;

  bool IsKnown() const { return magic == 0xBEEFC0DE && version == 1; }
};

template <class T>
T Load(std::string_view bytes, std::size_t offset = 0) {
  T value;
  std::memcpy(&value, &bytes[offset], sizeof(value));
  return value;
}

}  // namespace

LmdbPages::LmdbPages(const std::filesystem::path& data_file) : file_(data_file) {
  constexpr int kMaxLevels = 32;
  const auto require = [](bool holds) {
    if (!holds) throw Error("its header is damaged");
  };
  const auto first = Load<FileHeader>(Read(0, sizeof(FileHeader)));
  if (!first.IsKnown()) return;
  page_size_ = first.free_pages.page_size;
  require(std::has_single_bit(page_size_) && page_size_ >= 512 && page_size_ <= 65536);
  const auto second = Load<FileHeader>(Read(page_size_, sizeof(FileHeader)));
  require(second.IsKnown() && second.free_pages.page_size == page_size_);

  const FileHeader& header = second.transaction > first.transaction ? second : first;
  const auto size = static_cast<std::uint64_t>(file_.size());
  require(header.last_page < UINT64_MAX / page_size_);
  pages_ = header.last_page + 1;
  if (size < pages_ * page_size_)
    throw Error(Text("it is truncated to ", size, " of its ", pages_ * page_size_, " bytes"));
  records_ = header.data.records;
  if (records_ == 0 && header.data.root == UINT64_MAX) return;
  require(records_ < size && header.data.depth >= 1 && header.data.depth <= kMaxLevels);
  to_check_.push_back({header.data.root, header.data.depth - 1});
}

void LmdbPages::CheckFirst(std::int64_t records) {
  while (!to_check_.empty() && std::cmp_less(records_checked_, records)) Check(to_check_.back());
}

std::string LmdbPages::Read(std::uint64_t offset, std::uint64_t size) const {
  std::string bytes(size, '\0');
  if (pread(file_.descriptor(), bytes.data(), size, static_cast<off_t>(offset)) != std::ssize(bytes)) {
    throw Error(Text("it cannot be read from byte ", offset, " on"));
  }
  return bytes;
}

// A damaged page stays on top of the stack, so that the next call fails too.
void LmdbPages::Check(PageInTree place) {
  const auto require = [&](bool holds) {
    if (!holds) throw Error(Text("page ", place.page, " is damaged"));
  };
  require(place.page < pages_);
  const std::string page = Read(place.page * page_size_, page_size_);
  const auto header = Load<PageHeader>(page);
  const bool is_leaf = place.levels_below == 0;
  require(header.number == place.page);
  require((header.flags & PageHeader::kKinds) == (is_leaf ? PageHeader::kLeaf : PageHeader::kBranch));
  require(header.end_of_offsets >= sizeof(header) + sizeof(std::uint16_t) && header.end_of_offsets <= page_size_);
  const std::size_t nodes = (header.end_of_offsets - sizeof(header)) / sizeof(std::uint16_t);

  std::vector<PageInTree> children;
  for (std::size_t i = nodes; i-- > 0;) {
    const std::size_t start = Load<std::uint16_t>(page, sizeof(header) + i * sizeof(std::uint16_t));
    require(start >= header.end_of_offsets && start % 2 == 0 && start + sizeof(Node) <= page_size_);
    const auto node = Load<Node>(page, start);
    const std::size_t value = start + sizeof(node) + node.key_size;
    require(value <= page_size_ && !(is_leaf && (node.flags & Node::kSeveralValues)));
    if (!is_leaf) {
      children.push_back({node.size | std::uint64_t{node.flags} << 32, place.levels_below - 1});
    } else if (node.flags & Node::kLargeValue) {
      require(value + sizeof(std::uint64_t) <= page_size_);
      const auto first_page = Load<std::uint64_t>(page, value);
      require(first_page < pages_ && sizeof(header) + node.size <= (pages_ - first_page) * page_size_);
    } else {
      require(value + node.size <= page_size_);
    }
  }
  if (is_leaf) {
    const bool is_last = to_check_.size() == 1;
    require(is_last ? records_checked_ + nodes == records_ : records_checked_ + nodes < records_);
    records_checked_ += nodes;
  }
  to_check_.pop_back();
  to_check_.insert(to_check_.end(), children.begin(), children.end());
}

}  // namespace framework

#include "framework/families/situation/frame_structure.hpp"

#include <charconv>
#include <iterator>
#include <sstream>
#include <string_view>

#include "framework/core/units.hpp"
#include "framework/error.hpp"
#include "framework/io/files.hpp"

namespace framework::situation {
namespace {

// A verb or a role.
struct Entry {
  std::string name;
  int count = 0;
};

class LineReader {
 public:
  LineReader(const std::filesystem::path& file, const ListLine& line) : origin_(file.string(), line.number) {
    std::istringstream stream(line.text);
    fields_.assign(std::istream_iterator<std::string>(stream), {});
  }

  std::int64_t fields_left() const { return std::ssize(fields_) - next_; }

  // Reads the next three fields: a name, `index`, and a count of `min_count` or more.
  Entry Next(std::string_view kind, std::int64_t index, std::string_view counted, int min_count) {
    if (fields_left() < 3) {
      Fail("the line has ", Plural(fields_left(), "field"), "; give the ", kind, ", its index and its number of ",
           counted, ", separated by tabs or spaces");
    }
    const std::string& name = fields_[next_];
    const std::string& stated_index = fields_[next_ + 1];
    const std::string& stated_count = fields_[next_ + 2];
    next_ += 3;
    if (Number(stated_index) != index) {
      Fail("the ", kind, " \"", name, "\" has the index ", stated_index, ", but is number ", index,
           "; count from 0, in order");
    }
    const int count = Number(stated_count);
    if (count < min_count || count > FrameStructure::kLargestCount) {
      Fail("the ", kind, " \"", name, "\" has ", stated_count, ' ', counted, "; use a whole number from ", min_count,
           " to ", FrameStructure::kLargestCount);
    }
    return {name, count};
  }

  template <class... Parts>
  [[noreturn]] void Fail(const Parts&... parts) const {
    throw Error(origin_, Text(parts...));
  }

 private:
  // Returns -1 unless the whole field is an int.
  static int Number(const std::string& field) {
    int number = -1;
    const char* end = field.data() + field.size();
    return std::from_chars(field.data(), end, number).ptr == end ? number : -1;
  }

  Origin origin_;
  std::vector<std::string> fields_;
  std::int64_t next_ = 0;
};

}  // namespace

FrameStructure ReadFrameStructure(const std::filesystem::path& file) {
  FrameStructure structure;
  for (const ListLine& line : ReadList(file)) {
    LineReader reader(file, line);
    const int index = static_cast<int>(structure.verbs.size());
    if (index == FrameStructure::kLargestCount) reader.Fail("a structure can have at most ", index, " verbs");
    const Entry verb = reader.Next("verb", index, "roles", 0);
    if (reader.fields_left() != 3 * verb.count) {
      reader.Fail("the verb \"", verb.name, "\" has ", Plural(verb.count, "role"), ", but is followed by ",
                  Plural(reader.fields_left(), "field"),
                  "; give a name, an index and a number of values for each role");
    }
    structure.verbs.push_back({verb.name, line.number, static_cast<int>(structure.roles.size()), verb.count});
    for (int slot = 0; slot < verb.count; ++slot) {
      const Entry role = reader.Next("role", slot, "values", 1);
      structure.roles.push_back({role.name, index, role.count});
    }
  }
  if (structure.verbs.empty()) throw Error(Origin(file.string()), "the structure file lists no verb");
  return structure;
}

}  // namespace framework::situation

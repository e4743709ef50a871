#include "framework/io/files.hpp"

#include <sys/resource.h>

#include <chrono>
#include <csignal>
#include <string>

#include "framework/io/content.hpp"
#include "framework/io/encoding.hpp"
#include "framework/io/hdf5.hpp"
#include "framework/io/image_list.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace framework::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::UnorderedElementsAre;

std::string Utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

std::vector<std::string> FilesIn(const fs::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  return names;
}

// Makes writes beyond `bytes` fail part of the way through, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &previous_);
    const rlimit limit{bytes, previous_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &previous_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  rlimit previous_{};
  void (*handler_)(int);
};

TEST(Files, DecodesTextHoweverItWasSaved) {
  const std::string expected = "a: \u00E9\u6F22\U0001F600\n\nb\n";
  const std::u16string wide = u"a: \u00E9\u6F22\U0001F600\r\n\r\nb\r\n";
  EXPECT_EQ(DecodeText(expected, {}), expected);
  EXPECT_EQ(DecodeText("\uFEFFa: \u00E9\u6F22\U0001F600\r\r\n\uFEFFb\r", {}), expected);
  for (const bool big_endian : {false, true}) EXPECT_EQ(DecodeText(Utf16(u"\uFEFF" + wide, big_endian), {}), expected);
  EXPECT_EQ(DecodeText("\xFF\xFE\0\0\xE9\0\0\0"s, {}), "\u00E9");
  EXPECT_EQ(DecodeText("caf\xE9.png 1\r\n", {}), "caf\xE9.png 1\n");
}

TEST(Files, DecodesALongTextWhoseHeadEndsInsideACharacter) {
  const ScratchDir dir;
  std::u16string wide = u"\uFEFF";
  std::string expected;
  for (int i = 0; i < 30'000; ++i) {
    wide += u"\U0001F600";
    expected += "\U0001F600";
  }
  WriteFile("long.txt", Utf16(wide, false));
  EXPECT_EQ(ReadText("long.txt", "text"), expected);
}

TEST(Files, NamesAProblemWithTheEncoding) {
  const ScratchDir dir;
  const auto error = [](const std::string& bytes) {
    WriteFile("list.txt", bytes);
    return ErrorOf([] { ReadList("list.txt"); });
  };
  for (const bool big_endian : {false, true}) {
    EXPECT_THAT(error(Utf16(u"a.png 1\r\n", big_endian)),
                Mentions({"list.txt: ", "UTF-16 without a byte order mark", "save it as UTF-8"}));
  }
  EXPECT_THAT(error(Utf16(u"\uFEFFa\r\nb\r\nc", true) + "\xD8"), Mentions({"list.txt:3: ", "UTF-16BE"}));
  EXPECT_THAT(error("\n\x03net\xA2\x06\0"s), Mentions({"is a binary file"}));
}

TEST(Files, ListsKeepTheirLineNumbers) {
  const ScratchDir dir;
  WriteFile("list.txt", Utf16(u"\uFEFF  a b.png\t3 \r\n\r\n \t\r\nlast", false));
  EXPECT_THAT(ReadList("list.txt"), ElementsAre(FieldsAre(1, "a b.png\t3"), FieldsAre(4, "last")));
}

TEST(Files, ReadsEveryByte) {
  const ScratchDir dir;
  std::string bytes;
  for (int i = 0; i < 200'001; ++i) bytes += static_cast<char>(i % 251);
  WriteFile("bytes", bytes);
  EXPECT_EQ(framework::ReadFile("bytes"), bytes);
}

TEST(Files, TellsWhatAFileHolds) {
  EXPECT_EQ(Classify(""), Content::kEmpty);
  EXPECT_EQ(Classify("name: \"caf\xE9\"\n"), Content::kText);
  EXPECT_EQ(Classify("\n\n<!DOCTYPE html>"), Content::kHtml);
  EXPECT_EQ(Classify("version https://git-lfs.github.com/spec/v1\n"), Content::kLfsPointer);
  EXPECT_EQ(Classify("PK\x03\x04"), Content::kArchive);
  EXPECT_EQ(Classify(std::string(512, ' ') + "\x89HDF\r\n\x1A\n"), Content::kHdf5);
  EXPECT_EQ(Classify("\n\x03net\xA2\x06\0"s), Content::kBinary);
}

TEST(Files, ExplainsWhatCannotBeRead) {
  const ScratchDir dir;
  fs::create_directory("folder");
  EXPECT_THAT(ErrorOf([] { ReadList("gone.txt"); }), Mentions({"gone.txt: no such file", "working directory"}));
  EXPECT_THAT(ErrorOf([] { ReadList("folder"); }), Mentions({"folder: is a folder"}));
  WriteFile("huge.txt", std::string(kHeadBytes, 'a'));
  fs::resize_file("huge.txt", kMaxTextBytes + 1);
  EXPECT_THAT(ErrorOf([] { ReadList("huge.txt"); }), Mentions({"huge.txt: is too large", "1 GiB"}));
}

TEST(Files, SaysWhyANameFindsNothing) {
  const ScratchDir dir;
  WriteFile("caf\u00E9/Cat.JPG", "");
  fs::create_symlink("moved", "link");
  const auto error = [](const char* name) { return ErrorOf([&] { framework::ReadFile(name); }); };
  EXPECT_THAT(error("caf\u00E9/cat.jpg"), Mentions({"did you mean \"Cat.JPG\"?"}));
  EXPECT_THAT(error("caf\xE9/Cat.JPG"), Mentions({"not in UTF-8"}));
  EXPECT_THAT(error("~/net.prototxt"), Mentions({"only a shell expands"}));
  EXPECT_THAT(error("link"), Mentions({"a link to moved"}));
}

TEST(Files, ReadsImageListsFromSpreadsheets) {
  const ScratchDir dir;
  for (const char* line :
       {"my cat, 1.png,3", "my cat, 1.png;3", "my cat, 1.png, 3", "\"my cat, 1.png\" 3", "\"my cat, 1.png\"\t\"3\""}) {
    WriteFile("list.txt", line);
    EXPECT_THAT(ReadImageList("list.txt"), ElementsAre(FieldsAre("my cat, 1.png", 1, 3))) << line;
  }
}

TEST(Files, ResolvesFromTheWorkingDirectoryFirst) {
  const ScratchDir dir;
  for (const char* file : {"both", "models/both", "models/beside"}) WriteFile(file, "");
  EXPECT_EQ(ResolvePath("both", "models/net.prototxt"), "both");
  EXPECT_EQ(ResolvePath("beside", "models/net.prototxt"), "models/beside");
  EXPECT_EQ(ResolvePath("neither", "models/net.prototxt"), "neither");
  EXPECT_EQ(ResolvePath("", "models/net.prototxt"), "");
}

TEST(AtomicFile, ChangesNothingUntilItIsCommitted) {
  const ScratchDir dir;
  framework::WriteFile("out/file", "old");
  AtomicFile("out/file").Write("abandoned");
  AtomicFile file("out/file");
  file.Write("new");
  EXPECT_EQ(ReadFile("out/file"), "old");
  file.Commit();
  EXPECT_EQ(ReadFile("out/file"), "new");
  EXPECT_THAT(FilesIn("out"), ElementsAre("file"));
}

TEST(AtomicFile, KeepsLinksAndPermissions) {
  const ScratchDir dir;
  WriteFile("real", "old");
  fs::permissions("real", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real", "link");
  framework::WriteFile("link", "new");
  EXPECT_TRUE(fs::is_symlink("link"));
  EXPECT_EQ(ReadFile("real"), "new");
  EXPECT_EQ(fs::status("real").permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(AtomicFile, AFailedWriteLeavesTheOlderFileWhole) {
  const ScratchDir dir;
  WriteFile("plain", "old");
  WriteFile("array.h5", "old");
  const auto write_hdf5 = [] {
    hdf5::FileWriter out("array.h5");
    out.AddNumber("x", 1.0F);
    out.Commit();
  };
  std::vector<std::string> errors;
  {
    const FileSizeLimit limit(100);
    errors = {ErrorOf([] { framework::WriteFile("plain", std::string(1000, 'x')); }), ErrorOf(write_hdf5)};
  }
  EXPECT_THAT(errors, ElementsAre(Mentions({"plain: cannot be written"}), Mentions({"array.h5: cannot be written"})));
  EXPECT_EQ(ReadFile("plain"), "old");
  EXPECT_EQ(ReadFile("array.h5"), "old");
  EXPECT_THAT(FilesIn("."), UnorderedElementsAre("plain", "array.h5"));
}

TEST(Files, PreparesAnOutputFolder) {
  const ScratchDir dir;
  PrepareOutputFolder("runs/1/lenet");
  PrepareOutputFolder("runs/1");  // This prefix is also the name of a folder.
  EXPECT_THAT(FilesIn("runs"), ElementsAre("1"));
  EXPECT_THAT(FilesIn("runs/1"), ElementsAre());
  WriteFile("file", "");
  EXPECT_THAT(ErrorOf([] { PrepareOutputFolder("file/lenet"); }), Mentions({"file/lenet: cannot be written"}));
}

TEST(Temporary, OnlyWhatIsAbandonedIsClearedAway) {
  const ScratchDir dir;
  const Temporary in_use(Temporary::Kind::kFile, ".", kPartialPrefix);
  const Temporary folder_in_use(Temporary::Kind::kFolder, ".", kPartialPrefix);
  const std::string name = in_use.path().filename();
  const std::string here = name.substr(name.find('@'));
  for (const std::string& file : {".partial-1-0" + here, ".partial-1-1" + here + "/data.mdb", ".partial-1-2@elsewhere"s,
                                  ".partial-1-3@elsewhere"s, ".partial-notes"s}) {
    WriteFile(file, "half");
  }
  for (const std::string& file : {name, ".partial-1-3@elsewhere"s, ".partial-notes"s}) {
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(2));
  }
  PrepareOutputFolder("run");
  EXPECT_THAT(FilesIn("."), UnorderedElementsAre(name, folder_in_use.path().filename().string(),
                                                 ".partial-1-2@elsewhere", ".partial-notes"));
}

}  // namespace
}  // namespace framework::test

// Files as people save them, and the mistakes that they make. Each row of inputs/cases.tsv is a folder, a command to
// run in it, whether that is `ok` or an `error`, and what the output or the closing message has to mention.
#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "tests/support/files.hpp"
#include "tests/support/process.hpp"

namespace framework::test {
namespace {

struct Row {
  std::string folder;
  std::string command;
  bool fails = false;
  std::vector<std::string> mentions;
};

std::ostream& operator<<(std::ostream& out, const Row& row) { return out << row.folder; }

std::filesystem::path InputsDir() { return SourceDir() / "tests/tools/inputs"; }

std::vector<std::string> Split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::vector<Row> ReadRows() {
  std::vector<Row> rows;
  std::ifstream table(InputsDir() / "cases.tsv");
  std::string line;
  for (std::getline(table, line); std::getline(table, line);) {
    const std::vector<std::string> cells = Split(line, '\t');
    rows.push_back({cells.at(0), cells.at(1), cells.at(2) == "error", Split(cells.at(3), ';')});
  }
  return rows;
}

bool IsDigit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

std::string Lower(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return text;
}

// A number must not be part of a longer number. Any other item may be part of a word, in upper or lower case.
bool Mentioned(const std::string& text, const std::string& item) {
  char* end = nullptr;
  const double number = std::strtod(item.c_str(), &end);
  if (*end != '\0') return Lower(text).find(Lower(item)) != std::string::npos;
  for (const char* at = text.c_str(); *at != '\0';) {
    if (!IsDigit(*at)) {
      ++at;
    } else if (std::strtod(at, &end) == number) {
      return true;
    } else {
      at = end;
    }
  }
  return false;
}

// Returns the log without its lines' prefixes, whose numbers could be mistaken for results.
std::string Messages(const std::string& log) {
  std::string messages;
  for (const std::string& line : Split(log, '\n')) messages += line.substr(line.find("] ") + 1) + '\n';
  return messages;
}

class Inputs : public testing::TestWithParam<Row> {};

TEST_P(Inputs, WorkOrExplainThemselves) {
  const Row& row = GetParam();
  const ScratchDir dir;
  dir.CopyContentsOf(InputsDir() / row.folder);
  const Outcome outcome = RunTool(row.command, {.environment = {"CUDA_VISIBLE_DEVICES="}});
  ASSERT_EQ(outcome.status, row.fails ? 1 : 0) << outcome.err;
  const std::string text = row.fails ? outcome.err.substr(outcome.err.rfind("Error: ")) : Messages(outcome.err);
  for (const std::string& item : row.mentions) EXPECT_TRUE(Mentioned(text, item)) << item << " is not in\n" << text;
}

INSTANTIATE_TEST_SUITE_P(Usage, Inputs, testing::ValuesIn(ReadRows()),
                         [](const testing::TestParamInfo<Row>& info) { return info.param.folder; });

}  // namespace
}  // namespace framework::test

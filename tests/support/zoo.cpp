#include "tests/support/zoo.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

namespace framework::test {
namespace {

void Skip() { GTEST_SKIP() << "DEMITASSE_ZOO is not set"; }

}  // namespace

std::optional<std::filesystem::path> ZooPathOrSkip(std::string_view path) {
  const char* zoo = std::getenv("DEMITASSE_ZOO");
  if (zoo == nullptr || *zoo == '\0') {
    Skip();
    return std::nullopt;
  }
  std::filesystem::path found = std::filesystem::absolute(zoo) / path;
  if (std::filesystem::exists(found)) return found;
  ADD_FAILURE() << "DEMITASSE_ZOO is set, but there is no " << found;
  return std::nullopt;
}

}  // namespace framework::test

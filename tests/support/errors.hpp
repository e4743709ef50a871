// Helpers for checking error messages.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "framework/error.hpp"

namespace framework::test {

// Returns the message of the Error that `action` throws. The test fails if it throws none.
template <class Action>
std::string ErrorOf(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  ADD_FAILURE() << "no Error was thrown";
  return "";
}

// Matches a text that contains every one of the parts.
testing::Matcher<const std::string&> Mentions(const std::vector<const char*>& parts);

}  // namespace framework::test

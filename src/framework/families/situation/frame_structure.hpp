// Reads situation recognition's structure file: the verbs, their roles, and how many values a role can take.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace framework::situation {

struct FrameStructure {
  // Labels are stored as fp32, which holds integers exactly up to 2^24.
  static constexpr int kLargestCount = 1 << 24;

  struct Verb {
    std::string name;
    int line = 0;
    int first_role = 0;
    int roles = 0;
  };
  struct Role {
    std::string name;
    int verb = 0;
    int values = 0;
  };

  std::vector<Verb> verbs;
  std::vector<Role> roles;  // The roles of all verbs, in order.
};

// A line is `VERB INDEX ROLE_COUNT`, then `ROLE INDEX VALUE_COUNT` for each role.
FrameStructure ReadFrameStructure(const std::filesystem::path& file);

}  // namespace framework::situation

// Checking the fields of a solver.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "framework/definition.hpp"

namespace framework {

// Throws an Error at the line of a field, whose name starts the message.
template <class... Parts>
[[noreturn]] void FailField(const SolverDefinition& solver, std::string_view field, const Parts&... parts) {
  throw Error(solver.origin.Field(field), Text(field, parts...));
}

[[noreturn]] void FailChoice(const SolverDefinition& solver, std::string_view field, const std::string& value,
                             const std::vector<std::string>& choices);

// Returns the entry that a field's value names, or throws an error that lists the choices.
template <class Entry>
Entry Choose(const SolverDefinition& solver, std::string_view field, const std::string& value,
             const std::map<std::string, Entry>& entries) {
  if (const auto found = entries.find(value); found != entries.end()) return found->second;
  std::vector<std::string> choices;
  choices.reserve(entries.size());
  for (const auto& entry : entries) choices.push_back(entry.first);
  FailChoice(solver, field, value, choices);
}

bool IsGiven(const SolverDefinition& solver, const char* field);

// Makes the checks that apply whatever the update rule and the learning rate policy.
void CheckCommonFields(const SolverDefinition& solver);

}  // namespace framework

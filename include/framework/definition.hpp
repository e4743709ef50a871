// Nets and solvers as their files declare them: upgraded to the current syntax, with the line of every field.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "caffe.pb.h"
#include "framework/error.hpp"

namespace framework {

struct NetDefinition {
  caffe::NetParameter param;
  Origin origin;  // origin.Field("layer", i) belongs to param.layer(i).
};

struct SolverDefinition {
  caffe::SolverParameter param;
  Origin origin;
};

NetDefinition ReadNet(const std::filesystem::path& file);  // The file is a prototxt or a Darknet cfg.
SolverDefinition ReadSolver(const std::filesystem::path& file);

// These read text in memory. `name` stands for the file in errors.
NetDefinition ParseNet(std::string_view text, const std::string& name = "<text>");
SolverDefinition ParseSolver(std::string_view text, const std::string& name = "<text>");

// Rewrites old syntaxes in place, origins included. The functions above have done so already; doing it twice is safe.
void Upgrade(NetDefinition& net);
void Upgrade(SolverDefinition& solver);

}  // namespace framework

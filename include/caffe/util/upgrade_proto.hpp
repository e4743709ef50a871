// Reads nets and solvers of any version of Caffe, and brings them up to date.
#pragma once

#include <string>

#include "caffe/proto/caffe.pb.h"

namespace caffe {

void ReadNetParamsFromTextFileOrDie(const std::string& file, NetParameter* param);
void ReadNetParamsFromBinaryFileOrDie(const std::string& file, NetParameter* param);
void ReadSolverParamsFromTextFileOrDie(const std::string& file, SolverParameter* param);

bool NetNeedsUpgrade(const NetParameter& param);
// `file` is for messages. These return true, or throw.
bool UpgradeNetAsNeeded(const std::string& file, NetParameter* param);
bool UpgradeSolverAsNeeded(const std::string& file, SolverParameter* param);

}  // namespace caffe

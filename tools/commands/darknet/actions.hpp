// The actions of `caffe darknet`. Each gets the operands that follow its name, whose number has been checked.
#pragma once

#include "tools/cli/command.hpp"

namespace framework::tools {

void TrainDarknetDetector(const Operands& operands);     // DATA CFG [WEIGHTS]
void ScoreDarknetDetector(const Operands& operands);     // DATA CFG WEIGHTS
void TestDarknetDetector(const Operands& operands);      // DATA CFG WEIGHTS [IMAGE]
void RunDarknetDemo(const Operands& operands);           // DATA CFG WEIGHTS [VIDEO]
void WriteDarknetResults(const Operands& operands);      // DATA CFG WEIGHTS
void MeasureDarknetRecall(const Operands& operands);     // DATA CFG WEIGHTS
void CalculateDarknetAnchors(const Operands& operands);  // DATA
void TrainDarknetClassifier(const Operands& operands);   // DATA CFG [WEIGHTS]
void ScoreDarknetClassifier(const Operands& operands);   // DATA CFG WEIGHTS
void RunDarknetClassifier(const Operands& operands);     // DATA CFG WEIGHTS [IMAGE]

}  // namespace framework::tools

// The commands, a file for each or for each family. cli/main.cpp has the table of them.
#pragma once

#include "tools/cli/command.hpp"

namespace framework::tools {

Command TrainCommand();
Command TestCommand();
Command TimeCommand();
Command CheckCommand();
Command DoctorCommand();
Command DetectCommand();
Command DeviceQueryCommand();
Command DarknetCommand();
Command ExportCommand();
Command DrawCommand();
Command PlotCommand();
Command ConvertCommand();
Command ConvertImagesetCommand();
Command ConvertAnnosetCommand();
Command ComputeImageMeanCommand();
Command ExtractFeaturesCommand();
Command ConvertMnistDataCommand();
Command ConvertMnistSiameseDataCommand();
Command ConvertCifarDataCommand();
Command UpgradeNetProtoTextCommand();
Command UpgradeNetProtoBinaryCommand();
Command UpgradeSolverProtoTextCommand();

}  // namespace framework::tools

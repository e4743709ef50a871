// Declares the commands. Each command, or group of related ones, has a source file, and cli/main.cpp lists them all.
#pragma once

#include "tools/cli/command.hpp"

namespace framework::tools {

Command DemoCommand();
Command TrainCommand();
Command TestCommand();
Command TimeCommand();
Command CheckCommand();
Command DoctorCommand();
Command FinetuneCommand();
Command ClassifyCommand();
Command DetectCommand();
Command SituateCommand();
Command DeviceQueryCommand();
Command DarknetCommand();
Command ImportCommand();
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

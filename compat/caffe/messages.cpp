// Reads, writes and upgrades messages.
#include <google/protobuf/text_format.h>

#include <cstdlib>
#include <filesystem>

#include "caffe/util/io.hpp"
#include "caffe/util/upgrade_proto.hpp"
#include "framework/definition.hpp"
#include "framework/io/binary_proto.hpp"
#include "framework/io/files.hpp"
#include "framework/io/prototxt.hpp"

namespace caffe {
namespace {

using framework::Error;
using framework::Origin;

bool Succeeds(void (*read)(const string&, Message*), const string& file, Message* message) {
  const framework::InputFile readable(file);  // In Caffe too, a missing file ends the program.
  try {
    read(file, message);
    return true;
  } catch (const Error& error) {
    LOG(ERROR) << error.what();
    return false;
  }
}

bool IsOfSchema(const Message& message) {
  return message.GetDescriptor()->file() == NetParameter::descriptor()->file();
}

template <class Definition, class Parameter>
bool UpgradeInPlace(const string& file, Parameter* param) {
  Definition definition{std::move(*param), Origin(file)};
  framework::Upgrade(definition);
  *param = std::move(definition.param);
  return true;
}

}  // namespace

void ReadProtoFromTextFileOrDie(const string& file, Message* message) {
  const string text = framework::ReadText(file, "a prototxt");
  message->Clear();
  if (IsOfSchema(*message)) {
    framework::ParsePrototxt(text, file, *message);
  } else if (!google::protobuf::TextFormat::ParseFromString(text, message)) {
    throw Error(Origin(file), framework::Text("is no ", message->GetTypeName(), "; the log has the line"));
  }
}

void ReadProtoFromBinaryFileOrDie(const string& file, Message* message) {
  framework::ReadBinaryProto(file, framework::Text("a ", message->GetTypeName()), *message);
}

bool ReadProtoFromTextFile(const string& file, Message* message) {
  return Succeeds(ReadProtoFromTextFileOrDie, file, message);
}
bool ReadProtoFromBinaryFile(const string& file, Message* message) {
  return Succeeds(ReadProtoFromBinaryFileOrDie, file, message);
}

void WriteProtoToTextFile(const Message& message, const string& file) {
  if (IsOfSchema(message)) return framework::WritePrototxt(file, message);
  string text;
  google::protobuf::TextFormat::PrintToString(message, &text);
  framework::WriteFile(file, text);
}

void WriteProtoToBinaryFile(const Message& message, const string& file) {
  framework::BinaryProtoWriter writer(file, /*floats=*/0);
  writer.Append(message);
  writer.Commit();
}

void MakeTempDir(string* folder) {
  *folder = std::filesystem::temp_directory_path() / "caffe.XXXXXX";
  if (mkdtemp(folder->data()) == nullptr)
    throw Error(Origin(*folder), "cannot be created; set TMPDIR to a writable folder");
}

void MakeTempFilename(string* file) {
  MakeTempDir(file);
  *file += "/file";
}

void ReadNetParamsFromTextFileOrDie(const string& file, NetParameter* param) {
  *param = framework::ReadNet(file).param;
}
void ReadSolverParamsFromTextFileOrDie(const string& file, SolverParameter* param) {
  *param = framework::ReadSolver(file).param;
}

void ReadNetParamsFromBinaryFileOrDie(const string& file, NetParameter* param) {
  ReadProtoFromBinaryFileOrDie(file, param);
  UpgradeNetAsNeeded(file, param);
}

bool NetNeedsUpgrade(const NetParameter& param) { return param.layers_size() > 0 || param.input_size() > 0; }
bool UpgradeNetAsNeeded(const string& file, NetParameter* param) {
  return UpgradeInPlace<framework::NetDefinition>(file, param);
}
bool UpgradeSolverAsNeeded(const string& file, SolverParameter* param) {
  return UpgradeInPlace<framework::SolverDefinition>(file, param);
}

}  // namespace caffe

// Converts the binary version of CIFAR-10 into a training database and a test database.
#include "framework/io/database/datum.hpp"
#include "framework/io/files.hpp"
#include "tools/cli/conversion.hpp"
#include "tools/commands/commands.hpp"

namespace framework::tools {
namespace {

constexpr int kTrainingFiles = 5;
constexpr int kClasses = 10;
constexpr ImageForm kForm = {.channels = 3, .height = 32, .width = 32};

// A record is a label of one byte, then the planes. They stay in the order red, green, blue, as in Caffe.
void AddFile(const std::filesystem::path& file, DatabaseWriter& database) {
  const std::string bytes = ReadFile(file);
  const auto record_bytes = static_cast<std::size_t>(1 + kForm.count());
  if (bytes.empty() || bytes.size() % record_bytes != 0) {
    throw Error(Origin(file.string()), Text("has ", bytes.size(), " bytes, where CIFAR-10 has records of ",
                                            record_bytes, "; download its binary version again"));
  }
  for (std::size_t at = 0; at < bytes.size(); at += record_bytes) {
    const int label = static_cast<std::uint8_t>(bytes[at]);
    if (label >= kClasses) {
      throw Error(Origin(file.string()), Text("record ", at / record_bytes, " has the label ", label,
                                              "; download the binary version of CIFAR-10 again"));
    }
    database.Put(NumberKey(database.size(), 5),
                 SerializeDatum({.form = kForm, .values = &bytes[at + 1], .planar = true}, label));
  }
}

void ConvertCifarData(const Operands& operands) {
  const std::filesystem::path in = operands[0];
  const std::filesystem::path out = operands[1];
  const Backend backend = ParseBackend("BACKEND", operands[2]);
  CancellableTask task("Converting", kTrainingFiles + 1);
  DatabaseWriter train(out / ("cifar10_train_" + operands[2]), backend);
  DatabaseWriter test(out / ("cifar10_test_" + operands[2]), backend);
  for (int file = 1; file <= kTrainingFiles; ++file) {
    AddFile(in / Text("data_batch_", file, ".bin"), train);
    task.Update(file);
  }
  AddFile(in / "test_batch.bin", test);
  task.Update(kTrainingFiles + 1);
  CommitAll({&train, &test});
}

}  // namespace

Command ConvertCifarDataCommand() {
  return {.name = "convert_cifar_data",
          .summary = "Makes the training and test databases of CIFAR-10",
          .usage = "IN_FOLDER OUT_FOLDER BACKEND",
          .details =
              "IN_FOLDER holds data_batch_1.bin to data_batch_5.bin and test_batch.bin. BACKEND is lmdb or leveldb.\n"
              "OUT_FOLDER gets cifar10_train_BACKEND and cifar10_test_BACKEND, which must not exist yet.",
          .min_operands = 3,
          .max_operands = 3,
          .run_on = ConvertCifarData};
}

}  // namespace framework::tools

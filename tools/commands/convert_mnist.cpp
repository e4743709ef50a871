// Converts MNIST's IDX files into a database of digits, or of pairs of digits.
#include <glog/logging.h>

#include "framework/io/database/datum.hpp"
#include "framework/io/idx.hpp"
#include "framework/kit/random.hpp"
#include "tools/cli/conversion.hpp"
#include "tools/commands/commands.hpp"

namespace framework::tools {
namespace {

class Digits {
 public:
  Digits(const std::string& images, const std::string& labels)
      : images_(ReadIdx(images, 3)), labels_(ReadIdx(labels, 1)) {
    if (images_.shape[0] != size()) {
      throw Error(Origin(images), Text("has ", images_.shape[0], " images, but ", labels, " has ", size(),
                                       " labels; give the two files of one set"));
    }
    LOG(INFO) << "A total of " << size() << " items, of " << ToString({images_.shape[1], images_.shape[2]});
  }

  std::int64_t size() const { return labels_.shape[0]; }
  int label(std::int64_t index) const { return static_cast<std::uint8_t>(labels_.bytes[index]); }
  std::string_view pixels(std::int64_t index) const {
    return std::string_view(images_.bytes).substr(index * area(), area());
  }

  // Each digit in `planes` is a channel.
  std::string Datum(std::string_view planes, int label) const {
    const ImageForm form{static_cast<int>(std::ssize(planes) / area()), static_cast<int>(images_.shape[1]),
                         static_cast<int>(images_.shape[2])};
    return SerializeDatum({.form = form, .values = planes.data(), .planar = true}, label);
  }

 private:
  std::int64_t area() const { return images_.shape[1] * images_.shape[2]; }

  IdxArray images_;
  IdxArray labels_;
};

void Convert(const Operands& operands, Backend backend, std::string (*record)(const Digits&, std::int64_t)) {
  const Digits digits(operands[0], operands[1]);
  CancellableTask task("Converting", digits.size());
  DatabaseWriter database(operands[2], backend);
  for (std::int64_t i = 0; i < digits.size(); ++i) {
    database.Put(NumberKey(i, 8), record(digits, i));
    task.Update(i + 1);
  }
  CommitAll({&database});
}

std::string OneDigit(const Digits& digits, std::int64_t index) {
  return digits.Datum(digits.pixels(index), digits.label(index));
}

std::string RandomPair(const Digits& digits, std::int64_t index) {
  RandomStream random(0, index);
  const std::int64_t first = random.Below(digits.size());
  const std::int64_t second = random.Below(digits.size());
  return digits.Datum(Text(digits.pixels(first), digits.pixels(second)), digits.label(first) == digits.label(second));
}

}  // namespace

Command ConvertMnistDataCommand() {
  return {.name = "convert_mnist_data",
          .summary = "Makes a database from MNIST or Fashion-MNIST",
          .usage = "[FLAGS] IMAGES LABELS DB",
          .details = "IMAGES and LABELS are IDX files, gzipped or not. DB must not exist yet.",
          .optional_flags = {"backend"},
          .min_operands = 3,
          .max_operands = 3,
          .run_on = [](const Operands& operands) { Convert(operands, BackendFlag(), OneDigit); }};
}

Command ConvertMnistSiameseDataCommand() {
  return {.name = "convert_mnist_siamese_data",
          .summary = "Makes a LevelDB of random pairs from MNIST",
          .usage = "IMAGES LABELS DB",
          .details = "A record has two digits as its channels, and the label 1 if they are of one class, or else 0.",
          .min_operands = 3,
          .max_operands = 3,
          .run_on = [](const Operands& operands) { Convert(operands, Backend::kLevelDb, RandomPair); }};
}

}  // namespace framework::tools

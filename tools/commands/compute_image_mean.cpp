#include <glog/logging.h>

#include <numeric>
#include <optional>
#include <utility>

#include "framework/io/database/datum.hpp"
#include "framework/io/files.hpp"
#include "framework/io/run_files.hpp"
#include "tools/cli/conversion.hpp"
#include "tools/commands/commands.hpp"

namespace framework::tools {
namespace {

// Sums the images of one thread. The sums are doubles, since floats stop counting exactly after some 65,000 images.
class ImageSum {
 public:
  void Add(const Database& database, const Record& record, const Shape& shape) {
    try {
      const ImageView image = decoder_.Decode(record.value(), Colour::kAsStored).image;
      if (image.form.shape() != shape) {
        throw Error(Text("is ", ToString(image.form.shape()), ", but the first is ", ToString(shape),
                         "; make the database with --resize_height and --resize_width"));
      }
      values_.resize(image.form.count());
      sums_.resize(values_.size());
      CopyAsPlanes(image, values_.data());
    } catch (const Error& error) {
      throw database.Blame(record, error);
    }
    for (std::size_t i = 0; i < values_.size(); ++i) sums_[i] += values_[i];
  }

  double at(std::int64_t index) const { return sums_.empty() ? 0 : sums_[index]; }

 private:
  DatumDecoder decoder_;
  std::vector<float> values_;
  std::vector<double> sums_;
};

Shape FirstShape(Database& database) {
  const Record record = database.Next().value();
  database.Rewind();
  try {
    return DatumDecoder().Decode(record.value(), Colour::kAsStored).image.form.shape();
  } catch (const Error& error) {
    throw database.Blame(record, error);
  }
}

std::vector<Record> Take(Database& database, std::size_t max_records) {
  std::vector<Record> records;
  while (records.size() < max_records) {
    std::optional<Record> record = database.Next();
    if (!record) break;
    records.push_back(*std::move(record));
  }
  return records;
}

caffe::BlobProto MeanOf(Database& database) {
  constexpr std::size_t kRecordsPerRound = 16;  // Each thread gets this many.
  const Shape shape = FirstShape(database);
  std::vector<ImageSum> partial_sums(WorkerThreads());
  CancellableTask task("Averaging", database.size());
  std::int64_t count = 0;
  for (std::vector<Record> records; !(records = Take(database, kRecordsPerRound * partial_sums.size())).empty();) {
    InParallel(std::ssize(partial_sums), [&](std::int64_t thread) {
      for (std::size_t i = thread; i < records.size(); i += partial_sums.size())
        partial_sums[thread].Add(database, records[i], shape);
    });
    count += std::ssize(records);
    task.Update(count);
  }
  LOG(INFO) << "Processed " << count << " files.";

  caffe::BlobProto mean;  // It has the legacy fields num, channels, height and width, which scripts read.
  mean.set_num(1);
  mean.set_channels(static_cast<int>(shape[0]));
  mean.set_height(static_cast<int>(shape[1]));
  mean.set_width(static_cast<int>(shape[2]));
  for (std::int64_t i = 0, end = Count(shape); i < end; ++i) {
    double sum = 0;
    for (const ImageSum& partial : partial_sums) sum += partial.at(i);
    mean.add_data(static_cast<float>(sum / static_cast<double>(count)));
  }
  return mean;
}

// A mistyped command must not replace the data with its mean.
void RefuseToWriteOverDatabase(const std::filesystem::path& out, const std::filesystem::path& database) {
  const auto is_out = [&](const std::filesystem::path& path) { return IsSameFile(out, path); };
  if (!is_out(database) && !is_out(database / "data.mdb")) return;
  throw Error(Origin(out.string()), "is the database itself; name a new file, such as mean.binaryproto");
}

void ComputeImageMean(const Operands& operands) {
  const std::unique_ptr<Database> database = Database::Open(operands[0], BackendFlag());
  const bool has_output = operands.size() > 1;
  if (has_output) {
    RefuseToWriteOverDatabase(operands[1], operands[0]);
    PrepareOutputFolder(operands[1]);
  }
  const caffe::BlobProto mean = MeanOf(*database);
  if (has_output) {
    LOG(INFO) << "Write to " << operands[1];
    WriteFile(operands[1], mean.SerializeAsString());
  }
  LOG(INFO) << "Number of channels: " << mean.channels();
  const int area = mean.height() * mean.width();
  for (int c = 0; c < mean.channels(); ++c) {
    const auto first = mean.data().begin() + std::int64_t{c} * area;
    LOG(INFO) << "mean_value channel [" << c << "]: " << std::accumulate(first, first + area, 0.0) / area;
  }
}

}  // namespace

Command ComputeImageMeanCommand() {
  return {.name = "compute_image_mean",
          .summary = "Averages the images of a database",
          .usage = "[FLAGS] DB [OUT]",
          .details =
              "OUT gets the mean image, for transform_param's mean_file. The log has the mean of each channel, for\n"
              "mean_value. The kind of database is detected, so --backend is not needed.",
          .optional_flags = {"backend"},
          .min_operands = 1,
          .max_operands = 2,
          .run_on = ComputeImageMean};
}

}  // namespace framework::tools

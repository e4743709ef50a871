#include "framework/io/binary_proto.hpp"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <optional>

#include "framework/io/content.hpp"
#include "framework/io/foreign_formats.hpp"

namespace framework {

void CheckBinaryProto(const std::filesystem::path& file, std::string_view expected) {
  RefuseForeignFormat(file, expected);
  const Content content = ClassifyFile(file);
  if (content != Content::kBinary) throw WrongContent(file, content, expected);
  const std::int64_t size = InputFile(file).size();
  if (size > kMaxProtoBytes) {
    throw Error(Origin(file.string()),
                Text("has ", size, " bytes, which is over protobuf's limit of 2 GB; check that it is ", expected));
  }
}

Error DamagedProto(const std::filesystem::path& file, std::string_view expected) {
  return {Origin(file.string()), Text("is truncated or damaged, or is not ", expected, "; copy or download it again")};
}

void ReadBinaryProto(const std::filesystem::path& file, std::string_view expected, google::protobuf::Message& message) {
  CheckBinaryProto(file, expected);
  if (!message.ParseFromFileDescriptor(InputFile(file).descriptor())) throw DamagedProto(file, expected);
}

BinaryProtoWriter::BinaryProtoWriter(const std::filesystem::path& file, std::int64_t floats)
    : origin_(file.string()), out_(file) {
  CheckSize(floats * static_cast<std::int64_t>(sizeof(float)));
}

void BinaryProtoWriter::Append(const google::protobuf::Message& piece) {
  bytes_ += static_cast<std::int64_t>(piece.ByteSizeLong());
  CheckSize(bytes_);
  // The piece is serialized a block at a time, since a copy of a large blob might not fit in memory.
  struct Sink : google::protobuf::io::CopyingOutputStream {
    explicit Sink(AtomicFile& out) : file(out) {}
    bool Write(const void* bytes, int size) override try {
      file.Write({static_cast<const char*>(bytes), static_cast<std::size_t>(size)});
      return true;
    } catch (const Error& error) {
      failure = error;
      return false;
    }
    AtomicFile& file;
    std::optional<Error> failure;
  } sink(out_);
  constexpr int kBlockBytes = 1 << 18;
  google::protobuf::io::CopyingOutputStreamAdaptor stream(&sink, kBlockBytes);
  if (piece.SerializeToZeroCopyStream(&stream) && stream.Flush()) return;
  throw Error(sink.failure.value_or(Error(origin_, "cannot be serialized")));
}

void BinaryProtoWriter::CheckSize(std::int64_t bytes) const {
  if (bytes <= kMaxProtoBytes) return;
  throw Error(origin_,
              Text("needs ", bytes, " bytes or more, which is over protobuf's limit of 2 GB; save it as HDF5, ",
                   "with a name that ends in .h5 or with \"snapshot_format: HDF5\" in the solver"));
}

}  // namespace framework

#include "tests/fuzz/targets.hpp"

#include <google/protobuf/text_format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <source_location>
#include <stdexcept>
#include <utility>

#include "framework/definition.hpp"
#include "framework/families/darknet/cfg/translate.hpp"
#include "framework/families/darknet/data/coco_dataset.hpp"
#include "framework/families/darknet/data/data_file.hpp"
#include "framework/families/darknet/data/data_yaml.hpp"
#include "framework/families/darknet/weights_file.hpp"
#include "framework/families/detection/data/annotated_datum.hpp"
#include "framework/families/detection/data/annotation_files.hpp"
#include "framework/families/mxnet/params_file.hpp"
#include "framework/families/mxnet/records.hpp"
#include "framework/families/mxnet/symbol/translate.hpp"
#include "framework/families/situation/frame_structure.hpp"
#include "framework/families/situation/label_list.hpp"
#include "framework/io/content.hpp"
#include "framework/io/database/backends.hpp"
#include "framework/io/database/datum.hpp"
#include "framework/io/encoding.hpp"
#include "framework/io/files.hpp"
#include "framework/io/idx.hpp"
#include "framework/io/image/codecs.hpp"
#include "framework/io/solver_state.hpp"
#include "framework/io/weights.hpp"
#include "framework/io/window_list.hpp"
#include "tests/fuzz/seeds.hpp"

namespace framework::test {
namespace {

namespace fs = std::filesystem;

void Require(bool holds, std::source_location place = std::source_location::current()) {
  if (!holds) throw std::logic_error(Text("a property fails at ", place.file_name(), ':', place.line()));
}

// Returns the path of an in-memory file that holds the bytes. The next call overwrites that file.
fs::path AsFile(std::string_view bytes) {
  static const int kDescriptor = memfd_create("input", MFD_CLOEXEC);
  Require(ftruncate(kDescriptor, 0) == 0 && pwrite(kDescriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return Text("/proc/self/fd/", kDescriptor);
}

// Runs several parsers on the same input, and throws if all of them refuse it.
template <class... Parsers>
void TryEach(const Parsers&... parsers) {
  const auto accepts = [](const auto& parse) {
    try {
      parse();
      return 1;
    } catch (const Error&) {
      return 0;
    }
  };
  if ((accepts(parsers) + ...) == 0) throw Error("no parser accepts it");
}

// Refuses HDF5 files, because the HDF5 library parses those and is not under test.
fs::path AsProtoFile(std::string_view bytes) {
  if (Classify(bytes) == Content::kHdf5) throw Error("is an HDF5 file");
  return AsFile(bytes);
}

std::string Print(const google::protobuf::Message& message) {
  std::string text;
  Require(google::protobuf::TextFormat::PrintToString(message, &text));
  return text;
}

// Counts the lines up to the first byte that cannot be decoded.
std::int64_t CountLines(std::string_view bytes) {
  const std::optional<std::string> encoding = MarkedEncoding(bytes);
  const bool wide = encoding && encoding != "UTF-8";
  std::string text = wide ? ConvertValidPrefix(bytes, *encoding, {}).text : std::string(bytes);
  return std::ranges::count(DecodeText(std::move(text), {}), '\n') + 1;
}

// Checks that an error's position lies within the text, or else that the accepted definition is fully upgraded and can
// be written and read again.
template <class Parse>
void CheckDefinition(const Parse& parse, std::string_view bytes) {
  std::string upgraded;
  try {
    upgraded = Print(parse(bytes, "input").param);
  } catch (const Error& error) {
    Require(error.file() == "input" && error.line() <= CountLines(bytes));
    throw;
  }
  try {
    Require(Print(parse(upgraded, "upgraded").param) == upgraded);
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

void Prototxt(std::string_view bytes) {
  TryEach([&] { CheckDefinition(ParseNet, bytes); }, [&] { CheckDefinition(ParseSolver, bytes); });
}

// Binary input reaches corners of the upgrades that random text seldom does.
void Upgrades(std::string_view bytes) {
  NetDefinition net;
  if (!net.param.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) throw Error("is no NetParameter");
  Upgrade(net);
  Require(net.param.layers().empty() && net.param.input().empty());
  const std::string once = net.param.SerializeAsString();
  Upgrade(net);
  Require(net.param.SerializeAsString() == once);
}

void Lists(std::string_view bytes) {
  Require(DecodeText(std::string(bytes), {}).find('\r') == std::string::npos);
  const fs::path file = AsFile(bytes);
  const std::vector<ListLine> lines = ReadList(file);
  int number = 0;
  for (const ListLine& line : lines) {
    Require(line.number > std::exchange(number, line.number) && !line.text.empty());
    Require(line.text.find('\n') == std::string::npos && line.text.front() != ' ' && line.text.back() != ' ');
  }
  const auto labels = [&] {
    const situation::LabelList list = situation::ReadLabelList(file, 2);
    Require(list.numbers.size() == 2 * list.images.size());
  };
  const auto boxes = [&] {
    for (const situation::PixelBox& box : situation::ReadBoxFile(file, 3))
      Require(std::isfinite(box.x1) && std::isfinite(box.y2));
  };
  TryEach([&] { Require(ReadImageList(file).size() == lines.size()); },
          [&] { Require(ReadPairList(file).size() == lines.size()); }, labels, boxes);
}

void Windows(std::string_view bytes) {
  const WindowList list = ReadWindowList(AsFile(bytes));
  Require(list.channels == 1 || list.channels == 3);
  for (const ListedWindow& window : list.windows) {
    Require(window.image >= 0 && window.image < std::ssize(list.images) && std::isfinite(window.overlap));
  }
}

void Frames(std::string_view bytes) {
  const situation::FrameStructure structure = situation::ReadFrameStructure(AsFile(bytes));
  int roles = 0;
  for (const situation::FrameStructure::Verb& verb : structure.verbs) {
    Require(verb.first_role == std::exchange(roles, roles + verb.roles));
  }
  Require(roles == std::ssize(structure.roles));
  for (const situation::FrameStructure::Role& role : structure.roles) Require(role.values > 0);
}

void Caffemodel(std::string_view bytes) {
  for (const StoredLayer& layer : ReadWeights(AsProtoFile(bytes))) {
    for (const auto& [index, blob] : layer.blobs) {
      // A net asks only for a blob that has its own shape.
      std::vector<float> values(std::min<std::int64_t>(Count(blob.shape.axes), std::ssize(bytes)));
      blob.read(values);
    }
  }
}

// Parses solver states and mean files. No blob may be larger than the bytes that it came from.
void SolverState(std::string_view bytes) {
  const fs::path file = AsProtoFile(bytes);
  const auto state = [&] {
    const StoredSolverState stored = ReadSolverState(file);
    Require(stored.iter >= 0 && stored.current_step >= 0);
    for (const auto& blob : stored.history) Require(blob->values().size() <= bytes.size());
    for (const auto& blob : stored.carried) Require(blob->values().size() <= bytes.size());
  };
  TryEach(state, [&] {
    Blob mean;
    ReadBlobFile(file, mean);
    Require(mean.count() > 0 && mean.values().size() <= bytes.size());
  });
}

void Datum(std::string_view bytes) {
  DatumDecoder decoder;
  const ImageView image = decoder.Decode(bytes, static_cast<Colour>(bytes.size() % 3)).image;
  Require(image.form.count() > 0);
  const std::string every_value(static_cast<const char*>(image.values), image.form.count() * image.form.value_bytes());
  Require(!every_value.empty());  // Copying has let the sanitizer see every byte.
}

// The input is a list of changes to a small database. Each takes three bytes: a page, an offset near the page's start
// or end, and a mask.
void Lmdb(std::string_view changes) {
  constexpr std::size_t kPlacesAtEnd = 96;
  static const std::string kWhole = SmallLmdb();
  const std::size_t page_size = getpagesize();
  std::string bytes = kWhole;
  for (; changes.size() >= 3; changes.remove_prefix(3)) {
    const std::size_t page = static_cast<std::uint8_t>(changes[0]) % (bytes.size() / page_size);
    char& byte = bytes[page * page_size + (static_cast<std::uint8_t>(changes[1]) - kPlacesAtEnd) % page_size];
    byte = static_cast<char>(byte ^ changes[2]);
  }
  const std::unique_ptr<Database> database = OpenLmdb("input", AsFile(bytes));
  std::int64_t records = 0;
  for (; const std::optional<Record> record = database->Next(); ++records) {
    Require(Text(record->key(), record->value()).size() < bytes.size());
  }
  Require(records == database->size());
}

void Idx(std::string_view bytes) {
  const IdxArray array = ReadIdx(AsFile(bytes), 3);
  Require(Count(array.shape) == std::ssize(array.bytes));
}

// Checks that a decoded image is unchanged after it is written and read again.
template <ImageFormat kFormat>
void LosslessImage(std::string_view bytes) {
  constexpr std::size_t kMostValuesToRepeat = 1 << 12;
  if (ImageFormatOfContent(bytes) != kFormat) throw Error("is of another format");
  Image image;
  DecodeImage(bytes, Colour::kAsStored, image);
  Require(!image.values.empty() && std::ssize(image.values) == image.height * image.row_size());
  if (image.channels == 4 || image.values.size() > kMostValuesToRepeat) return;
  Image again;
  DecodeImage(EncodeImage(image, kFormat), Colour::kAsStored, again);
  Require(again.width == image.width && again.values == image.values);
}

void Exif(std::string_view bytes) {
  const int orientation = ExifOrientation(bytes);
  Require(orientation >= 1 && orientation <= 8);
  if (orientation == 1) throw Error("does not turn the image");
}

bool IsFinite(const detection::Box& box) {
  return std::isfinite(box.x1) && std::isfinite(box.y1) && std::isfinite(box.x2) && std::isfinite(box.y2);
}

void AnnotationFiles(std::string_view bytes) {
  const fs::path file = AsFile(bytes);
  const auto read = [&](detection::AnnotationFormat format) {
    return [&file, format] {
      for (const detection::Annotations::Object& object : detection::ReadAnnotations(file, format).objects)
        Require(IsFinite(object.box));
    };
  };
  TryEach(read(detection::AnnotationFormat::kVocXml), read(detection::AnnotationFormat::kCocoJson),
          read(detection::AnnotationFormat::kText));
}

void AnnotatedDatum(std::string_view bytes) {
  detection::AnnotatedImage image;
  detection::DecodeAnnotatedDatum(bytes, Colour::kAsStored, image);
  for (const detection::GroundTruth& truth : image.boxes) Require(IsFinite(truth.box));
}

void Cfg(std::string_view bytes) {
  const darknet::Cfg cfg = darknet::ParseCfg(bytes, "input");
  const auto net = [&] {
    NetDefinition definition = darknet::TranslateNet(cfg);
    Require(definition.param.layer_size() > 0);
    cfg.LastHead() != nullptr ? void(darknet::AttachBoxes(cfg, definition))
                              : void(darknet::AttachClasses(cfg, definition));
  };
  TryEach(net, [&] { Require(darknet::TranslateSolver(cfg).param.iter_size() >= 1); });
}

// Parses the input as weights, a .data file, a line of labels and a list of names. Almost any text is a list of names,
// so that parser's success does not count as acceptance.
void DarknetFiles(std::string_view bytes) {
  const fs::path file = AsFile(bytes);
  const auto names = [&] {
    const detection::LabelMap map = detection::ReadLabelMap(file);
    for (const auto& [label, name] : map.names) Require(label >= 0 && map.labels.contains(name));
    if (!bytes.starts_with("item")) throw Error("is a list");
  };
  TryEach([&] { Require(darknet::ReadWeightsFile(file).values.size() * sizeof(float) < bytes.size()); },
          [&] { darknet::DataFile(file).RequireClasses(2); },
          [&] { Require(IsFinite(darknet::ParseLabelLine(std::string(bytes), {}, /*takes_polygons=*/true).box)); },
          names);
}

void CocoDataset(std::string_view bytes) {
  const darknet::CocoDataset dataset = darknet::ReadCocoDataset(AsFile(bytes), darknet::ImageNeeds::kAnyClasses);
  for (const darknet::LabelledImage& image : dataset.images) {
    for (const auto& [label, box] : image.boxes)
      Require(label >= 0 && label < std::ssize(dataset.names) && box.width() >= 0);
  }
}

void DataYaml(std::string_view bytes) { Require(!darknet::ReadDataYaml(AsFile(bytes)).names.empty()); }

// Every bottom of the translated net has to be a top of an earlier layer.
void MxnetSymbol(std::string_view bytes) {
  const NetDefinition net = mxnet::TranslateSymbol(mxnet::ParseSymbol(bytes, "input"));
  std::set<std::string> tops;
  for (const caffe::LayerParameter& layer : net.param.layer()) {
    for (const std::string& bottom : layer.bottom()) Require(tops.contains(bottom));
    tops.insert(layer.top().begin(), layer.top().end());
  }
}

void MxnetParams(std::string_view bytes) {
  for (const mxnet::StoredArray& array : mxnet::ParseParams(bytes)) {
    Require(Count(array.shape) <= std::ssize(bytes));
    std::vector<float> values(Count(array.shape));
    array.CopyTo(values);
  }
}

void MxnetRecords(std::string_view bytes) {
  const fs::path file = AsFile(bytes);
  const auto check = [](const std::vector<detection::GroundTruth>& boxes) {
    for (const detection::GroundTruth& truth : boxes) Require(truth.label >= 0 && IsFinite(truth.box));
  };
  const auto records = [&] {
    const mxnet::RecordFile all(file);
    for (std::int64_t i = 0; i < all.size(); ++i) check(mxnet::BoxesIn(mxnet::ParseImageRecord(all.Read(i)).label));
  };
  TryEach(records, [&] {
    for (const mxnet::ListEntry& entry : mxnet::ReadRecordList(file)) check(entry.boxes);
  });
}

}  // namespace

bool FuzzTarget::Accepts(std::string_view bytes) const {
  try {
    parse(bytes);
    return true;
  } catch (const Error& error) {
    Require(!error.message().empty());
    return false;
  }
}

const std::vector<FuzzTarget>& FuzzTargets() {
  static const std::vector<FuzzTarget> kTargets = {
      {"prototxt", Prototxt, PrototxtSeeds},
      {"upgrades", Upgrades, BinaryNetSeeds},
      {"lists", Lists, ListSeeds},
      {"window_list", Windows, WindowListSeeds},
      {"frame_structure", Frames, FrameStructureSeeds},
      {"caffemodel", Caffemodel, BinaryNetSeeds},
      {"solver_state", SolverState, SolverStateSeeds},
      {"datum", Datum, DatumSeeds},
      {"lmdb", Lmdb, LmdbSeeds},
      {"idx", Idx, IdxSeeds},
      {"bmp", LosslessImage<ImageFormat::kBmp>, BmpSeeds},
      {"pnm", LosslessImage<ImageFormat::kPnm>, PnmSeeds},
      {"exif", Exif, ExifSeeds},
      {"annotations", AnnotationFiles, AnnotationSeeds},
      {"annotated_datum", AnnotatedDatum, AnnotatedDatumSeeds},
      {"cfg", Cfg, CfgSeeds},
      {"darknet_files", DarknetFiles, DarknetFileSeeds},
      {"coco_dataset", CocoDataset, CocoDatasetSeeds},
      {"data_yaml", DataYaml, DataYamlSeeds},
      {"mxnet_symbol", MxnetSymbol, SymbolSeeds},
      {"mxnet_params", MxnetParams, ParamsSeeds},
      {"mxnet_records", MxnetRecords, RecordSeeds},
  };
  return kTargets;
}

}  // namespace framework::test

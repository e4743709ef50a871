#include "framework/io/database/database.hpp"

#include "framework/io/database/backends.hpp"

namespace framework {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<Database> OpenByContent(const fs::path& path, Backend preferred) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return OpenLmdb(path, path);
  const bool lmdb = fs::exists(path / "data.mdb", ignored);
  const bool leveldb = fs::exists(path / "CURRENT", ignored);
  if (lmdb && (!leveldb || preferred == Backend::kLmdb)) return OpenLmdb(path, path / "data.mdb");
  if (leveldb) return OpenLevelDb(path);
  throw Error(Origin(path.string()),
              "is no database: it has neither an LMDB's data.mdb nor a LevelDB's CURRENT; make one with "
              "convert_imageset, or read image files with an ImageData layer");
}

}  // namespace

std::string_view Record::value() const {
  if (value_.size() == size_) return value_;
  fetched_ = std::make_shared_for_overwrite<char[]>(size_);
  fetch_({fetched_.get(), size_});
  return value_ = {fetched_.get(), size_};
}

std::string_view ToString(Backend backend) { return backend == Backend::kLmdb ? "LMDB" : "LevelDB"; }

std::unique_ptr<Database> Database::Open(const fs::path& path, Backend preferred) {
  std::unique_ptr<Database> database = OpenByContent(path, preferred);
  if (!database->Next()) throw Error(database->origin_, "has no records; make the database again");
  database->Rewind();
  return database;
}

Error Database::Blame(const Record& record, const Error& error) const {
  std::string key;
  for (const char c : record.key()) key += static_cast<unsigned char>(c) < ' ' ? Text('\\', int{c}) : std::string(1, c);
  return {origin_, Text("the record \"", key, "\" ", error.message())};
}

void Database::FailDamaged(std::string_view reason) const {
  throw Error(origin_, Text("cannot be read (", reason, "); copy the database or make it again"));
}

}  // namespace framework

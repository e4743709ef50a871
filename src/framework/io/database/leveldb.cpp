#include <leveldb/db.h>
#include <leveldb/write_batch.h>

#include <fstream>
#include <mutex>
#include <vector>

#include "framework/io/database/backends.hpp"
#include "framework/io/files.hpp"
#include "framework/io/temporary.hpp"

namespace framework {
namespace {

namespace fs = std::filesystem;

void Check(const leveldb::Status& status) {
  if (!status.ok()) throw Error(status.ToString());
}

std::unique_ptr<leveldb::DB> OpenFolder(const fs::path& folder, leveldb::Options options) {
  options.max_open_files = 100;
  leveldb::DB* database = nullptr;
  Check(leveldb::DB::Open(options, folder.string(), &database));
  return std::unique_ptr<leveldb::DB>(database);
}

constexpr std::string_view kLinksPrefix = "demitasse-leveldb-";

// Opening a LevelDB locks it, turns its journal into a table and writes a new manifest. To leave the database
// untouched, this class opens a temporary folder of links to its files.
//
// A writer may have left a table or a manifest unfinished, under the very name that opening gives to a new file. So
// nothing that could be written through is linked meanwhile: manifests are copied, and tables, which are read only
// later, have placeholders. Opening removes or replaces those of unfinished tables.
class LevelDb final : public Database {
 public:
  explicit LevelDb(const fs::path& path)
      : Database(path), links_(Temporary::Kind::kFolder, fs::temp_directory_path(), kLinksPrefix) {
    constexpr std::string_view kPlaceholder = "-";
    RemoveAbandonedTemporaries(links_.path().parent_path(), kLinksPrefix);
    try {
      std::vector<fs::path> tables;
      for (const fs::path& file : fs::directory_iterator(fs::absolute(path))) {
        const fs::path name = file.filename();
        if (name.extension() == ".ldb" || name.extension() == ".sst") {
          std::ofstream(links_.path() / name) << kPlaceholder;
          tables.push_back(file);
        } else if (name.extension() == ".log") {
          fs::create_symlink(file, links_.path() / name);
        } else if (name == "CURRENT" || name.string().starts_with("MANIFEST-")) {
          std::ofstream(links_.path() / name) << ReadFile(file);
        }
      }
      leveldb::Options options;
      options.paranoid_checks = true;  // Otherwise a damaged journal would silently lose records.
      database_ = OpenFolder(links_.path(), options);
      for (const fs::path& table : tables) {
        const fs::path link = links_.path() / table.filename();
        if (std::error_code removed; fs::file_size(link, removed) != kPlaceholder.size()) continue;
        fs::remove(link);
        fs::create_symlink(table, link);
      }
    } catch (const std::runtime_error& error) {
      FailDamaged(error.what());
    }
    cursor_ = NewCursor();
  }

  std::int64_t size() const override {
    const std::lock_guard lock(size_mutex_);
    if (!size_) {
      std::int64_t size = 0;
      for (const auto cursor = NewCursor(); HasRecord(*cursor); cursor->Next()) ++size;
      size_ = size;
    }
    return *size_;
  }

  std::optional<Record> Next() override {
    if (!HasRecord(*cursor_)) return std::nullopt;
    const leveldb::Slice key = cursor_->key();
    const leveldb::Slice value = cursor_->value();
    const auto copy = std::make_shared<std::string>();
    copy->reserve(key.size() + value.size());
    const std::string_view both = copy->append(key.data(), key.size()).append(value.data(), value.size());
    cursor_->Next();
    return Record(copy, both.substr(0, key.size()), both.substr(key.size()));
  }

  void Rewind() override { cursor_->SeekToFirst(); }

 private:
  std::unique_ptr<leveldb::Iterator> NewCursor() const {
    leveldb::ReadOptions options;
    options.verify_checksums = true;
    options.fill_cache = false;
    std::unique_ptr<leveldb::Iterator> cursor(database_->NewIterator(options));
    cursor->SeekToFirst();
    return cursor;
  }

  bool HasRecord(const leveldb::Iterator& cursor) const {
    if (const leveldb::Status status = cursor.status(); !status.ok()) FailDamaged(status.ToString());
    return cursor.Valid();
  }

  Temporary links_;
  std::unique_ptr<leveldb::DB> database_;
  std::unique_ptr<leveldb::Iterator> cursor_;
  mutable std::mutex size_mutex_;
  mutable std::optional<std::int64_t> size_;
};

class LevelDbSink final : public RecordSink {
 public:
  explicit LevelDbSink(const fs::path& folder) {
    leveldb::Options options;
    options.create_if_missing = true;
    options.block_size = std::size_t{64} << 10;
    options.write_buffer_size = options.max_file_size = std::size_t{32} << 20;
    database_ = OpenFolder(folder, options);
  }

  void Put(std::string_view key, std::string_view value) override {
    Check(database_->Put({}, {key.data(), key.size()}, {value.data(), value.size()}));
  }

  void Finish() override {
    // Compacting even an empty range moves the journal into a table, which spares every reader that work.
    const leveldb::Slice nothing;
    database_->CompactRange(&nothing, &nothing);
    leveldb::WriteOptions options;
    options.sync = true;
    leveldb::WriteBatch empty;
    Check(database_->Write(options, &empty));  // This also reports the errors of background compactions.
  }

 private:
  std::unique_ptr<leveldb::DB> database_;
};

}  // namespace

std::unique_ptr<Database> OpenLevelDb(const fs::path& path) { return std::make_unique<LevelDb>(path); }

std::unique_ptr<RecordSink> CreateLevelDb(const fs::path& folder) { return std::make_unique<LevelDbSink>(folder); }

}  // namespace framework

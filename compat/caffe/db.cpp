// Caffe's databases. Our own readers serve the cursors. Our writers publish only a whole database, and a program
// expects each commit to last, so the transactions go straight to LMDB and LevelDB.
#include "caffe/util/db.hpp"

#include <leveldb/db.h>
#include <leveldb/write_batch.h>
#include <lmdb.h>

#include <filesystem>
#include <functional>
#include <optional>

#include "framework/io/database/database.hpp"

namespace caffe::db {
namespace {

using framework::Backend;
using framework::Error;
using framework::Origin;
using framework::Text;
using Records = vector<pair<string, string>>;
using Writer = std::function<void(const Records&)>;

Writer OpenLmdb(const string& path) {
  const auto check = [path](int status) {
    if (status != MDB_SUCCESS) throw Error(Origin(path), Text("cannot be written: ", mdb_strerror(status)));
  };
  MDB_env* created = nullptr;
  check(mdb_env_create(&created));
  const std::shared_ptr<MDB_env> environment(created, mdb_env_close);
  check(mdb_env_open(created, path.c_str(), 0, 0666));
  const auto attempt = [environment, check](const Records& records) {
    MDB_txn* transaction = nullptr;
    MDB_dbi table = 0;
    check(mdb_txn_begin(environment.get(), nullptr, 0, &transaction));
    int status = mdb_dbi_open(transaction, nullptr, 0, &table);
    for (auto record = records.begin(); status == MDB_SUCCESS && record != records.end(); ++record) {
      MDB_val key{record->first.size(), const_cast<char*>(record->first.data())};
      MDB_val value{record->second.size(), const_cast<char*>(record->second.data())};
      status = mdb_put(transaction, table, &key, &value, 0);
    }
    if (status == MDB_SUCCESS) return mdb_txn_commit(transaction);
    mdb_txn_abort(transaction);
    return status;
  };
  return [environment, attempt, check](const Records& records) {
    int status = MDB_SUCCESS;
    while ((status = attempt(records)) == MDB_MAP_FULL) {
      MDB_envinfo info{};
      check(mdb_env_info(environment.get(), &info));
      check(mdb_env_set_mapsize(environment.get(), 2 * info.me_mapsize));
    }
    check(status);
  };
}

Writer OpenLevelDb(const string& path) {
  const auto check = [path](const leveldb::Status& status) {
    if (!status.ok()) throw Error(Origin(path), Text("cannot be written: ", status.ToString()));
  };
  leveldb::Options options;
  options.create_if_missing = true;
  leveldb::DB* opened = nullptr;
  check(leveldb::DB::Open(options, path, &opened));
  return [database = std::shared_ptr<leveldb::DB>(opened), check](const Records& records) {
    leveldb::WriteBatch batch;
    for (const auto& [key, value] : records) batch.Put(key, value);
    check(database->Write({}, &batch));
  };
}

class BufferedTransaction final : public Transaction {
 public:
  explicit BufferedTransaction(const std::shared_ptr<Writer>& writer) : writer_(writer) {}

  void Put(const string& key, const string& value) override { records_.emplace_back(key, value); }
  void Commit() override {
    const std::shared_ptr<Writer> writer = writer_.lock();
    if (!writer) throw Error("a transaction's database is not open for writing; commit before closing it");
    (*writer)(std::exchange(records_, {}));
  }

 private:
  std::weak_ptr<Writer> writer_;
  Records records_;
};

class RecordCursor final : public Cursor {
 public:
  explicit RecordCursor(std::unique_ptr<framework::Database> database)
      : database_(std::move(database)), record_(database_->Next()) {}

  void SeekToFirst() override {
    database_->Rewind();
    Next();
  }
  void Next() override { record_ = database_->Next(); }
  bool valid() override { return record_.has_value(); }
  string key() override { return string(Current().key()); }
  string value() override { return string(Current().value()); }

 private:
  const framework::Record& Current() const {
    if (!record_) throw Error("a cursor has passed the last record; check valid() before reading");
    return *record_;
  }

  std::unique_ptr<framework::Database> database_;
  std::optional<framework::Record> record_;
};

class Database final : public DB {
 public:
  explicit Database(Backend backend) : backend_(backend) {}

  void Open(const string& source, Mode mode) override {
    Close();
    path_ = source;
    if (mode == READ) return void(framework::Database::Open(path_, backend_));
    std::error_code error;
    if (!std::filesystem::create_directories(path_, error) && (error || mode == NEW)) {
      throw Error(Origin(path_),
                  error ? Text("cannot be created: ", error.message()) : "exists already; remove it, or name another");
    }
    writer_ = std::make_shared<Writer>(backend_ == Backend::kLmdb ? OpenLmdb(path_) : OpenLevelDb(path_));
  }
  void Close() override { writer_.reset(); }
  Cursor* NewCursor() override { return new RecordCursor(framework::Database::Open(path_, backend_)); }
  Transaction* NewTransaction() override { return new BufferedTransaction(writer_); }

 private:
  Backend backend_;
  string path_;
  std::shared_ptr<Writer> writer_;
};

}  // namespace

DB* GetDB(DataParameter::DB backend) {
  return new Database(backend == DataParameter::LMDB ? Backend::kLmdb : Backend::kLevelDb);
}

DB* GetDB(const string& backend) {
  if (backend != "lmdb" && backend != "leveldb")
    throw Error(Text("the backend is \"", backend, "\"; use lmdb or leveldb"));
  return GetDB(backend == "lmdb" ? DataParameter::LMDB : DataParameter::LEVELDB);
}

}  // namespace caffe::db

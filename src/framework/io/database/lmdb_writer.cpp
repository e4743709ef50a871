// Writes a new LMDB, through the library.
#include <lmdb.h>

#include "framework/io/content.hpp"
#include "framework/io/database/backends.hpp"

namespace framework {
namespace {

namespace fs = std::filesystem;

template <auto kClose>
struct Closer {
  void operator()(auto* handle) const { kClose(handle); }
};
using Environment = std::unique_ptr<MDB_env, Closer<mdb_env_close>>;
using Transaction = std::unique_ptr<MDB_txn, Closer<mdb_txn_abort>>;

void Check(int status) {
  if (status != MDB_SUCCESS) throw Error(Decapitalize(mdb_strerror(status)));
}

// No lock file is used, since the database is new.
Environment OpenEnvironment(const fs::path& data_file, unsigned flags) {
  MDB_env* handle = nullptr;
  Check(mdb_env_create(&handle));
  Environment environment(handle);
  Check(mdb_env_set_mapsize(handle, std::size_t{1} << 20));
  Check(mdb_env_open(handle, data_file.c_str(), flags | MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOTLS, 0666));
  return environment;
}

Transaction Begin(const Environment& environment, unsigned flags, MDB_dbi& table) {
  MDB_txn* handle = nullptr;
  Check(mdb_txn_begin(environment.get(), nullptr, flags, &handle));
  Transaction transaction(handle);
  Check(mdb_dbi_open(handle, nullptr, 0, &table));
  return transaction;
}

MDB_stat Statistics(const Environment& environment) {
  MDB_stat statistics{};
  Check(mdb_env_stat(environment.get(), &statistics));
  return statistics;
}

std::size_t UsedBytes(const Environment& environment) {
  MDB_envinfo info{};
  Check(mdb_env_info(environment.get(), &info));
  return (info.me_last_pgno + 1) * Statistics(environment).ms_psize;
}

// The memory map can grow only between transactions, so each transaction starts with room for all that it will write.
class LmdbSink final : public RecordSink {
 public:
  explicit LmdbSink(const fs::path& folder) : environment_(OpenEnvironment(folder / "data.mdb", MDB_NOSYNC)) {}

  void Put(std::string_view key, std::string_view value) override {
    constexpr std::size_t kTransactionBytes = std::size_t{32} << 20;
    constexpr std::size_t kRecordOverhead = 32;
    constexpr std::size_t kWorstPadding = 4;  // The factor by which partly empty pages can enlarge the data.
    const std::size_t bytes = key.size() + value.size() + kRecordOverhead;
    if (bytes > room_) {
      Commit();
      room_ = kTransactionBytes * (1 + bytes / kTransactionBytes);
      Check(mdb_env_set_mapsize(environment_.get(), UsedBytes(environment_) + kWorstPadding * room_));
      transaction_ = Begin(environment_, 0, table_);
    }
    room_ -= bytes;
    MDB_val stored_key{key.size(), const_cast<char*>(key.data())};  // LMDB only reads the key and value.
    MDB_val stored_value{value.size(), const_cast<char*>(value.data())};
    const bool in_order = key > last_key_;  // Appending is faster, and leaves the pages full.
    Check(mdb_put(transaction_.get(), table_, &stored_key, &stored_value, in_order ? MDB_APPEND : 0));
    if (in_order) last_key_ = key;
  }

  void Finish() override {
    Commit();
    Check(mdb_env_sync(environment_.get(), 1));
  }

 private:
  void Commit() {
    if (transaction_) Check(mdb_txn_commit(transaction_.release()));
  }

  Environment environment_;
  Transaction transaction_;
  MDB_dbi table_ = 0;
  std::size_t room_ = 0;
  std::string last_key_;
};

}  // namespace

std::unique_ptr<RecordSink> CreateLmdb(const fs::path& folder) { return std::make_unique<LmdbSink>(folder); }

}  // namespace framework

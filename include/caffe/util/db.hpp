// Reads and writes LMDB and LevelDB databases.
#pragma once

#include <string>

#include "caffe/common.hpp"
#include "caffe/proto/caffe.pb.h"

namespace caffe {
namespace db {

enum Mode { READ, WRITE, NEW };

class Cursor {
 public:
  virtual ~Cursor() = default;
  virtual void SeekToFirst() = 0;
  virtual void Next() = 0;
  virtual bool valid() = 0;
  virtual string key() = 0;
  virtual string value() = 0;
};

class Transaction {
 public:
  virtual ~Transaction() = default;
  virtual void Put(const string& key, const string& value) = 0;
  virtual void Commit() = 0;
};

// The caller owns the cursors and transactions, and the database that GetDB returns.
class DB {
 public:
  virtual ~DB() = default;
  virtual void Open(const string& source, Mode mode) = 0;
  virtual void Close() = 0;
  virtual Cursor* NewCursor() = 0;
  virtual Transaction* NewTransaction() = 0;
};

DB* GetDB(DataParameter::DB backend);
DB* GetDB(const string& backend);  // "lmdb" or "leveldb".

}  // namespace db
}  // namespace caffe

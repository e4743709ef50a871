// Reads and writes messages, and turns images into Datums and back.
#pragma once

#include <google/protobuf/message.h>

#include <iomanip>
#include <string>

#include "caffe/common.hpp"
#include "caffe/proto/caffe.pb.h"
#include "caffe/util/format.hpp"

namespace caffe {

using google::protobuf::Message;

// A function that returns false has logged why. Files are written atomically.
bool ReadProtoFromTextFile(const string& file, Message* message);
bool ReadProtoFromBinaryFile(const string& file, Message* message);
void ReadProtoFromTextFileOrDie(const string& file, Message* message);
void ReadProtoFromBinaryFileOrDie(const string& file, Message* message);
void WriteProtoToTextFile(const Message& message, const string& file);
void WriteProtoToBinaryFile(const Message& message, const string& file);

void MakeTempDir(string* folder);
void MakeTempFilename(string* file);

// A size of 0 x 0 keeps the image's own. `encoding` is an extension such as "png", or empty for raw pixels.
bool ReadImageToDatum(const string& file, int label, int height, int width, bool is_color, const string& encoding,
                      Datum* datum);
inline bool ReadImageToDatum(const string& file, int label, int height, int width, bool is_color, Datum* datum) {
  return ReadImageToDatum(file, label, height, width, is_color, "", datum);
}
inline bool ReadImageToDatum(const string& file, int label, int height, int width, Datum* datum) {
  return ReadImageToDatum(file, label, height, width, true, "", datum);
}
inline bool ReadImageToDatum(const string& file, int label, bool is_color, Datum* datum) {
  return ReadImageToDatum(file, label, 0, 0, is_color, "", datum);
}
inline bool ReadImageToDatum(const string& file, int label, Datum* datum) {
  return ReadImageToDatum(file, label, 0, 0, true, "", datum);
}
inline bool ReadImageToDatum(const string& file, int label, const string& encoding, Datum* datum) {
  return ReadImageToDatum(file, label, 0, 0, true, encoding, datum);
}
bool ReadFileToDatum(const string& file, int label, Datum* datum);
inline bool ReadFileToDatum(const string& file, Datum* datum) { return ReadFileToDatum(file, -1, datum); }

// These return whether the Datum was encoded.
bool DecodeDatum(Datum* datum, bool is_color);
bool DecodeDatumNative(Datum* datum);

// An image that cannot be read gives an empty matrix.
cv::Mat ReadImageToCVMat(const string& file, int height, int width, bool is_color = true);
cv::Mat ReadImageToCVMat(const string& file, bool is_color = true);
cv::Mat DecodeDatumToCVMat(const Datum& datum, bool is_color);
cv::Mat DecodeDatumToCVMatNative(const Datum& datum);
void CVMatToDatum(const cv::Mat& image, Datum* datum);

}  // namespace caffe

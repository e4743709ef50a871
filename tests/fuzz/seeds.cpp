#include "tests/fuzz/seeds.hpp"

#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <stdexcept>
#include <string_view>

#include "caffe.pb.h"
#include "framework/families/detection/data/annotated_datum.hpp"
#include "framework/io/database/backends.hpp"
#include "framework/io/database/datum.hpp"
#include "framework/io/files.hpp"
#include "framework/io/prototxt.hpp"

namespace framework::test {
namespace {

using namespace std::string_literals;

constexpr char kCurrentNet[] = R"(name: "net" input: "x" input_shape { dim: [1, 3, 8, 8] }  # A comment.
layer { name: "conv" type: "Convolution" bottom: "x" top: 'y' include < phase: TEST > param { lr_mult: 1e-1 }
        convolution_param { num_output: 2 kernel_size: 3 bias_term: false weight_filler { type: "xavier" } }
        blobs { shape { dim: 2 } data: [1, -2.5] } blobs { shape { dim: 1 } double_data: 3 } }
layer { name: "norm" type: "BatchNorm" bottom: "y" top: "y" param { } param { } param { } })";

constexpr char kV1Net[] = R"(input: "x" input_dim: 1 input_dim: 1 input_dim: 2 input_dim: 2
layers { name: "data" type: DATA top: "d" data_param { source: "db" scale: 0.5 mirror: true crop_size: 2 } }
layers { name: "fc" type: INNER_PRODUCT bottom: "x" top: "y" blobs_lr: 1 blobs_lr: 2 weight_decay: 1 param: "w"
         blob_share_mode: PERMISSIVE loss_weight: 1 exclude { stage: "s" } inner_product_param { num_output: 1 }
         blobs { num: 1 channels: 1 height: 1 width: 2 data: 1 data: 2 } })";

constexpr char kV0Net[] = R"(
layers { layer { name: "d" type: "images" source: "list" batchsize: 2 new_height: 4 meanfile: "m" } top: "x" }
layers { layer { name: "p" type: "padding" pad: 2 } bottom: "x" top: "p" }
layers { layer { name: "c" type: "conv" kernelsize: 3 biasterm: false weight_filler { std: 2 } blobs_lr: 1
                 blobs { num: 1 channels: 1 height: 1 width: 1 data: 1 } } bottom: "p" top: "c" }
layers { layer { name: "m" type: "pool" pool: AVE stride: 2 alpha: 1 } bottom: "c" top: "m" })";

template <class Message>
std::string Wire(const std::string& text) {
  Message message;
  ParsePrototxt(text, "seed", message);
  return message.SerializeAsString();
}

Image Ramp(int channels) {
  Image image;
  image.Reshape(channels, 3, 5);
  std::iota(image.values.begin(), image.values.end(), 100);
  return image;
}

std::string Words(const std::vector<std::int64_t>& words) {
  std::string bytes;
  for (const std::int64_t word : words) {
    for (int i = 0; i < 4; ++i) bytes += static_cast<char>(word >> 8 * i);
  }
  return bytes;
}

// Returns a BMP file of 4 x 2 pixels. `table` is the palette or the channel masks.
std::string Bmp(int bits, int compression, const std::vector<std::int64_t>& table, const std::string& pixels) {
  return "BM" + Words({0, 0, 54 + 4 * std::ssize(table), 40, 4, 2, 1 | bits << 16, compression, 0, 0, 0, 0, 0}) +
         Words(table) + pixels;
}

}  // namespace

Seeds PrototxtSeeds() {
  return {kCurrentNet, kV1Net, kV0Net,
          R"(base_lr: 0.1 solver_type: ADAM stepvalue: [1, 2] test_net_param { layers { type: RELU } }
             net_param { input: "x" input_shape { dim: 1 } })"};
}

Seeds BinaryNetSeeds() {
  // This is a blob of 16-bit floats, as NVCaffe stores them.
  const std::string raw_halves = "\xA2\x06\x0E\x3A\x0C\x3A\x02\x08\x02\x50\x02\x62\x04\0\x3C\0\x40"s;
  return {Wire<caffe::NetParameter>(kCurrentNet) + raw_halves, Wire<caffe::NetParameter>(kV1Net),
          Wire<caffe::NetParameter>(kV0Net)};
}

Seeds ListSeeds() {
  return {"a.png 1\n\n my cat.jpg\t+2.0 \n\"b.png\",\"-3\"", "\xEF\xBB\xBFx.png 1 2\r\ny\xC3\xA9.png 3 4\r",
          "\xFF\xFEx\0\x3D\xD8\0\xDE \0\x31\0\r\0\n\0"s, "\xFE\xFF\0x\0y\0 \0\x31"s,
          "name,x1,y1,x2,y2\n\"a, b\",1,2.5,\"3\",4\n"};
}

Seeds WindowListSeeds() { return {"# 0\nmy cat.jpg\n3\n8 8\n2\n1 0.9 0 0 4 4\n0 0.1 2 2 7 7\n#1\nb.png\n1 4 4 0\n"}; }

Seeds FrameStructureSeeds() { return {"run\t0\t2\tagent\t0\t3\tplace\t1\t2\nrain 1 0\n"}; }

Seeds SolverStateSeeds() {
  const std::string checksums = "\xE1\xB8\x04........";
  const std::string carried = "\xEA\xB8\x04\x09\x3A\x02\x08\x01\x2D\0\0\x80\x3F"s;
  return {Wire<caffe::SolverState>(R"(iter: 3 learned_net: "a.caffemodel" current_step: 1 seed: 7 train_passes: 6
                                      test_passes: 2 history { shape { dim: [1, 2] } data: [1, 2] diff: [3, 4] }
                                      history { num: 1 channels: 1 height: 1 width: 1 double_data: 1 })") +
              checksums + carried,
          Wire<caffe::BlobProto>("num: 1 channels: 1 height: 1 width: 2 data: [1, 2]")};
}

Seeds DatumSeeds() {
  return {SerializeDatum(ViewOf(Ramp(3)), 7), Wire<caffe::Datum>("channels: 2 height: 1 width: 1 float_data: [1, 2]"),
          SerializeEncodedDatum(EncodeImage(Ramp(3), ImageFormat::kPng), 1),
          SerializeEncodedDatum(EncodeImage(Ramp(1), ImageFormat::kJpeg), -1)};
}

std::string SmallLmdb() {
  std::string folder = std::filesystem::temp_directory_path() / "lmdb-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot create " + folder);
  const std::unique_ptr<RecordSink> sink = CreateLmdb(folder);
  for (int i = 0; i < 200; ++i) sink->Put(Text(100 + i), std::string(i == 0 ? 2 * getpagesize() : 24, 'x'));
  sink->Finish();
  std::string bytes = ReadFile(folder + "/data.mdb");
  std::filesystem::remove_all(folder);
  return bytes;
}

Seeds LmdbSeeds() {
  Seeds seeds;
  for (char page = 0; page < 8; ++page) seeds.push_back({page, 96 + 12, 0, page, 96 + 17, 0, page, 60, 0});
  return seeds;
}

Seeds IdxSeeds() { return {"\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x03ghijkl"s}; }

Seeds BmpSeeds() {
  const std::vector<std::int64_t> palette = {0x000000, 0xFF8000};
  const std::string runs = "\x01\x01\0\x03\x01\0\x01\0\0\0\0\x02\x01\0\x02\x01\0\x01"s;
  return {EncodeImage(Ramp(3), ImageFormat::kBmp),
          Bmp(1, 0, palette, Words({0xA0, 0x50})),
          Bmp(8, 1, palette, runs),
          Bmp(4, 2, palette, "\x04\x01\0\0\0\x04\x10\x01\0\x01"s),
          Bmp(16, 3, {0xF800, 0x07E0, 0x001F}, Words({1, -1, 2, -2})),
          "BM" + Words({0, 0, 26, 12, 1 | 1 << 16, 1 | 24 << 16, 0x123456})};
}

Seeds PnmSeeds() {
  return {"P1 3 2 010 101\n", "P2\n# A comment.\n2 1 15\n3 15\n", "P3 1 1 65535 1 256 65535\n",
          "P4 9 1\n\xAA\x80", "P5 1 1 1023\r\n\x01\x02",          EncodeImage(Ramp(3), ImageFormat::kPnm)};
}

Seeds ExifSeeds() {
  return {"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0"s,
          "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x03\0\0"s};
}

Seeds AnnotationSeeds() {
  return {R"(<annotation><size><width>64</width><height>48</height></size><object><name>cat</name>
             <difficult>1</difficult><bndbox><xmin>1</xmin><ymin>2.5</ymin><xmax>30</xmax><ymax>40</ymax></bndbox>
             </object></annotation>)",
          "<?xml version='1.0' encoding='GBK'?><annotation><path>\xD5\xD5</path></annotation>",
          R"({"image": {"width": 64, "height": 48},
              "annotation": [{"category_id": 3, "bbox": [1, 2, 30.5, 4e1], "iscrowd": 0}]})",
          "1 2 3 40 50\n2 0.5 1 8 9\n"};
}

Seeds AnnotatedDatumSeeds() {
  const std::vector<detection::GroundTruth> boxes = {{.label = 2, .box = {0.1F, 0.2F, 0.5F, 0.9F}, .difficult = true}};
  return {detection::SerializeAnnotatedDatum(DatumSeeds().front(), boxes),
          detection::SerializeUnannotatedDatum(DatumSeeds().back())};
}

Seeds CfgSeeds() {
  const std::string start =
      "[net]\nbatch=4\nsubdivisions=2\nwidth=32\nheight=32\nchannels=3\ntime_steps=1\nmosaic=1\nburn_in=5\n"
      "max_batches=9\npolicy=steps\nsteps=4,6\nscales=.1,.1\n"
      "[convolutional]\nbatch_normalize=1\nfilters=8\nsize=3\nstride=1\npad=1\nactivation=leaky\n";
  return {
      start +
          "[maxpool]\nsize=2\nstride=2\n[upsample]\nstride=2\n[shortcut]\nfrom=-3\n[route]\nlayers=-1,0\ngroups=2\n"
          "group_id=1\n[conv_lstm]\noutput=4\nsize=3\npad=1\n[convolutional]\nfilters=7\nsize=1\nactivation=linear\n"
          "[yolo]\nmask=1\nanchors=4,4, 9,9\nnum=2\nclasses=2\nrandom=1\n",
      start + "[reorg]\nstride=2\n[convolutional]\nfilters=6\nsize=1\n[region]\nanchors=1,2\nnum=1\nclasses=1\n",
      start + "[avgpool]\n[dropout]\nprobability=.5\n[connected]\noutput=3\n[softmax]\n",
      start +
          "[crop]\ncrop_height=9\ncrop_width=9\n[conv]\nfilters=8\nstride=2\nantialiasing=1\n[conv]\nfilters=8\nshare_"
          "index=2\n"
          "[shortcut]\nfrom=1\nweights_type=per_channel\nweights_normalization=relu\n[crnn]\nsize=1\n[dropout]"
          "\ndropblock=1\n"
          "[local]\nsize=2\n[reorg]\nextra=1\n[softmax]\n[cost]\n",
      start + "[conv]\nfilters=10\n[Gaussian_yolo]\nclasses=1\n[connected]\noutput=24\n[detection]\nside=2\n"};
}

Seeds DarknetFileSeeds() {
  return {Words({0, 2, 5, 64, 0, 0x3F800000}),
          Words({0, 1, 0, 64, 0x3F800000}),
          "classes = 2\nbackup=runs\n",
          "1 0.5 +0.5 0.25 1e-1",
          "0 .1 .1 .9 .2 .5 .8",
          R"(item { name: "cat" label: 1 display_name: "Cat" })"};
}

Seeds CocoDatasetSeeds() {
  return {R"({"info": {"year": 1}, "images": [{"id": 7, "file_name": "a.jpg", "width": 40, "height": 20}],
"annotations": [{"image_id": 7, "category_id": 3, "bbox": [1, 2.5, 10, 10], "iscrowd": 0, "segmentation": [[1, 2]]}],
"categories": [{"id": 3, "name": "cat"}, {"id": 1, "name": "dog"}]})"};
}

Seeds DataYamlSeeds() {
  return {"train: ../train/images\nval: [a, b]\nnc: 2\nnames: ['cat', dog]\n",
          "path: sets\ntrain: a.txt\nnames:\n  0: cat\n  1: dog\n"};
}

Seeds SymbolSeeds() {
  return {R"json({"nodes": [{"op": "null", "name": "data", "attrs": {"__shape__": "(1, 3, 8L, 8)"}, "inputs": []},
{"op": "null", "name": "w", "attrs": {"__init__": "[\"constant\", {\"value\": 2}]"}, "inputs": []},
{"op": "Convolution", "name": "c", "attrs": {"kernel": "(3, 3)", "num_filter": "2"}, "inputs": [[0, 0, 0], [1, 0, 0]]},
{"op": "Pooling", "name": "p", "attr": {"kernel": "[2,2]", "pooling_convention": "full"}, "inputs": [[2, 0]]},
{"op": "BatchNorm", "name": "b", "param": {"eps": "2e-05", "fix_gamma": "False"}, "inputs": [[3, 0]]},
{"op": "split", "name": "s", "attrs": {"num_outputs": "2"}, "inputs": [[4, 0]]}], "heads": [[5, 1], [2, 0]]})json",
          R"json({"nodes": [{"op": "null", "name": "data", "inputs": []}, {"op": "null", "name": "label", "inputs": []},
{"op": "MultiBoxPrior", "name": "a", "attrs": {"sizes": "(0.1)"}, "inputs": [[0, 0]]},
{"op": "Reshape", "name": "r", "attrs": {"shape": "(0, 0, -3)"}, "inputs": [[0, 0]]},
{"op": "MultiBoxTarget", "name": "t", "inputs": [[2, 0], [1, 0], [3, 0]]},
{"op": "Softmax", "name": "p", "attrs": {"multi_output": "1"}, "inputs": [[3, 0], [4, 2]]},
{"op": "MakeLoss", "name": "l", "inputs": [[4, 0]]}], "heads": [[5, 0], [6, 0]]})json"};
}

// The file has an array of each version: two floats, a double, two halves and a scalar.
Seeds ParamsSeeds() {
  const std::string arrays = Words({1, 2, 1, 0, 0, 5, 6}) + Words({0xF993FAC8, 1, 1, 0, 1, 0, 1, 5, 6}) +
                             Words({0xF993FAC9, 0, 1, 2, 0, 1, 0, 2, 5}) + Words({0xF993FACA, 0, 0, 1, 0, 4, 7});
  std::string names;
  for (const char* name : {"arg:a", "arg:b", "aux:c", "aux:d"}) names += Words({5, 0}) + name;
  return {Words({0x112, 0, 0, 0, 4, 0}) + arrays + Words({4, 0}) + names};
}

// A record with one box, whole and in two parts, and a list.
Seeds RecordSeeds() {
  constexpr std::int64_t kMagic = 0xCED7230A;
  const std::string record = Words({7, 0, 1, 0, 0, 0, 0x40000000, 0x40A00000, 0, 0, 0, 0x3F800000, 0x3F800000});
  return {Words({kMagic, 55}) + record + "png\0"s,
          Words({kMagic, 52 | 1 << 29}) + record + Words({kMagic, 4 | 3 << 29}) + "jpeg",
          "0\t2\t6\t1.0\t0.1\t0.2\t0.5\t1\t0\ta b.jpg\n"};
}

}  // namespace framework::test

// A program for Caffe's C++ interface, which caffe_interface_test.py builds and runs in a folder with its files.
#include <algorithm>
#include <caffe/caffe.hpp>
#include <caffe/data_transformer.hpp>
#include <caffe/layers/memory_data_layer.hpp>
#include <caffe/sgd_solvers.hpp>
#include <caffe/util/db.hpp>
#include <caffe/util/math_functions.hpp>
#include <memory>
#include <string>
#include <vector>

namespace {

using caffe::Blob;
using caffe::Net;

// The net gives fit = 2 (x0 + x1).
void KeepPointers() {
  Net<float> net("linear.prototxt", caffe::TEST);
  float* x = net.input_blobs()[0]->mutable_cpu_data();
  float* weights = net.layer_by_name("fc")->blobs()[0]->mutable_cpu_data();
  const float* fit = net.blob_by_name("fit")->cpu_data();
  for (const float value : {1.F, 3.F}) {
    std::fill_n(x, 4, value);
    net.Forward();
    CHECK_EQ(fit[1], 4 * value);
  }
  weights[0] = 10;
  CHECK_EQ(net.Forward()[0]->cpu_data()[0], 36);
  net.Backward();
  CHECK_EQ(net.input_blobs()[0]->cpu_diff()[0], 10);

  net.input_blobs()[0]->Reshape({5, 2});
  net.Reshape();
  CHECK_EQ(net.output_blobs()[0]->shape_string(), "5 1 (5)");
}

void TrainFromMemory() {
  caffe::SolverParameter param;
  caffe::ReadSolverParamsFromTextFileOrDie("solver.prototxt", &param);
  const caffe::shared_ptr<caffe::Solver<float>> solver(caffe::SolverRegistry<float>::CreateSolver(param));
  std::vector<float> data = {1, 2, 3, 4};
  std::vector<float> labels = {3, 6, 9, 12};
  caffe::dynamic_pointer_cast<caffe::MemoryDataLayer<float>>(solver->net()->layers()[0])
      ->Reset(data.data(), labels.data(), 4);
  solver->Step(50);
  CHECK_EQ(solver->iter(), 50);
  CHECK_LT(std::abs(solver->net()->learnable_params()[0]->cpu_data()[0] - 3), 1e-3);

  caffe::NetParameter trained;
  solver->net()->ToProto(&trained);
  caffe::WriteProtoToBinaryFile(trained, "trained.caffemodel");
  caffe::SGDSolver<float> other("solver.prototxt");
  other.net()->CopyTrainedLayersFrom("trained.caffemodel");
  CHECK_EQ(other.net()->params()[0]->asum_data(), solver->net()->params()[0]->asum_data());
}

// The image is 4 x 4, with blue 30, green 20 and red 10.
void StoreAndTransform() {
  caffe::Datum datum;
  CHECK(caffe::ReadImageToDatum("image.png", 7, &datum));
  const std::unique_ptr<caffe::db::DB> database(caffe::db::GetDB("lmdb"));
  database->Open("images", caffe::db::NEW);
  const std::unique_ptr<caffe::db::Transaction> transaction(database->NewTransaction());
  transaction->Put("first", datum.SerializeAsString());
  transaction->Commit();
  database->Close();

  database->Open("images", caffe::db::READ);
  const std::unique_ptr<caffe::db::Cursor> cursor(database->NewCursor());
  CHECK_EQ(cursor->key(), "first");
  CHECK(datum.ParseFromString(cursor->value()));
  CHECK_EQ(datum.label(), 7);
  cursor->Next();
  CHECK(!cursor->valid());

  caffe::TransformationParameter param;
  param.set_crop_size(2);
  param.set_scale(0.5);
  param.add_mean_value(10);
  caffe::DataTransformer<float> transformer(param, caffe::TEST);
  Blob<float> image(transformer.InferBlobShape(datum));
  transformer.Transform(datum, &image);
  CHECK_EQ(image.count(), 12);
  CHECK_EQ(image.data_at(0, 0, 1, 1), 10);
  CHECK_EQ(image.data_at(0, 2, 1, 1), 0);
}

void Multiply() {
  const std::vector<float> a = {1, 2, 3, 4};
  std::vector<float> c(4);
  caffe::Timer timer;
  timer.Start();
  caffe::caffe_cpu_gemm<float>(CblasNoTrans, CblasTrans, 2, 2, 2, 1, a.data(), a.data(), 0, c.data());
  CHECK(c == std::vector<float>({5, 11, 11, 25}));
  CHECK_GE(timer.MilliSeconds(), 0);
}

}  // namespace

int main(int argc, char** argv) {
  caffe::GlobalInit(&argc, &argv);
  caffe::Caffe::set_mode(caffe::Caffe::CPU);
  KeepPointers();
  TrainFromMemory();
  StoreAndTransform();
  Multiply();
  std::cout << "passed\n";
}

#include "framework/io/hdf5.hpp"

#include <array>

#include "framework/io/hdf5_library.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace framework::test {
namespace {

using hdf5::Handle;
using testing::ElementsAre;

constexpr hsize_t kSize = 6;
// This LZF stream has the literals 1 and 2, and then copies four bytes from two bytes back.
constexpr std::array<std::uint8_t, 5> kLzf = {0x01, 1, 2, 0x40, 0x01};

// Writes a.h5 through the HDF5 library itself. It has a dataset "x" of six values in one chunk.
void Create(hid_t type, const std::function<void(hid_t options)>& configure,
            const std::function<void(hid_t dataset)>& write) {
  const Handle file(H5Fcreate("a.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
  const Handle space(H5Screate_simple(1, &kSize, nullptr));
  const Handle options(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_chunk(options.id(), 1, &kSize);
  configure(options.id());
  const Handle dataset(H5Dcreate2(file.id(), "x", type, space.id(), H5P_DEFAULT, options.id(), H5P_DEFAULT));
  ASSERT_GE(dataset.id(), 0);
  write(dataset.id());
}

void CreateFiltered(H5Z_filter_t filter, std::size_t chunk_bytes = kLzf.size()) {
  const std::array<unsigned, 3> settings = {4, 261, kSize};
  const hsize_t offset = 0;
  Create(
      H5T_STD_U8LE, [&](hid_t options) { H5Pset_filter(options, filter, H5Z_FLAG_OPTIONAL, 3, settings.data()); },
      [&](hid_t dataset) { H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, &offset, chunk_bytes, kLzf.data()); });
}

std::vector<float> ReadX() { return hdf5::File("a.h5").Open("x").ReadAll<float>(); }

class Hdf5 : public testing::Test {
  ScratchDir dir_;
  hdf5::Lock lock_;
};

TEST_F(Hdf5, ConvertsEveryNumericType) {
  const Handle half(H5Tcopy(H5T_IEEE_F32LE));
  H5Tset_fields(half.id(), 15, 10, 5, 0, 10);
  H5Tset_size(half.id(), 2);
  H5Tset_ebias(half.id(), 15);
  const std::array<double, kSize> values = {0, 1, 2, 3, 100, 127};
  for (const hid_t type : {H5T_STD_U8LE, H5T_STD_I8LE, H5T_STD_U16BE, H5T_STD_I64BE, H5T_IEEE_F64BE, half.id()}) {
    Create(
        type, [](hid_t options) { H5Pset_deflate(options, 1); },
        [&](hid_t dataset) { H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()); });
    const hdf5::Dataset dataset = hdf5::File("a.h5").Open("x");
    EXPECT_EQ(dataset.holds_bytes(), type == H5T_STD_U8LE);
    EXPECT_EQ(dataset.chunk_rows(), kSize);
    std::array<float, 3> rows{};
    dataset.ReadRows(3, 3, hdf5::Type::kFloat, rows.data());
    EXPECT_THAT(rows, ElementsAre(3, 100, 127));
  }
}

TEST_F(Hdf5, ReadsNumPyBooleans) {
  const Handle boolean(H5Tenum_create(H5T_NATIVE_INT8));
  const std::array<std::int8_t, kSize> values = {0, 1, 1, 0, 0, 1};
  H5Tenum_insert(boolean.id(), "FALSE", &values[0]);
  H5Tenum_insert(boolean.id(), "TRUE", &values[1]);
  Create(
      boolean.id(), [](hid_t) {},
      [&](hid_t dataset) { H5Dwrite(dataset, boolean.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()); });
  EXPECT_THAT(ReadX(), ElementsAre(0, 1, 1, 0, 0, 1));
}

TEST_F(Hdf5, UndoesLzfAndNamesOtherFilters) {
  CreateFiltered(32000);
  EXPECT_THAT(ReadX(), ElementsAre(1, 2, 1, 2, 1, 2));
  CreateFiltered(32000, 4);
  EXPECT_THAT(ErrorOf(ReadX), Mentions({"a.h5: dataset \"x\" cannot be read"}));
  CreateFiltered(300);
  EXPECT_THAT(ErrorOf(ReadX), Mentions({"a.h5: dataset \"x\"", "filter 300", "gzip"}));
}

TEST_F(Hdf5, ExplainsFailuresAndPrintsNothing) {
  hdf5::FileWriter out("a.h5");
  out.AddNumber("group/labels", 1.0F);
  out.AddString("note", "text");
  out.Commit();
  WriteFile("cut.h5", ReadFile("a.h5").substr(0, 1000));
  WriteFile("list.txt", "a.h5");

  testing::internal::CaptureStderr();
  const hdf5::File file("a.h5");
  EXPECT_EQ(file.Open("note").ReadString(), "text");
  EXPECT_EQ(ErrorOf([&] { file.Open("group/label"); }),
            R"(a.h5: has no dataset "group/label", only "group/labels", "note"; did you mean "group/labels"?)");
  EXPECT_THAT(ErrorOf([&] { file.Open("note").ReadAll<float>(); }), Mentions({"a.h5: dataset \"note\" holds strings"}));
  EXPECT_THAT(ErrorOf([] { hdf5::File("cut.h5").List(); }), Mentions({"cut.h5: is truncated"}));
  EXPECT_THAT(ErrorOf([] { hdf5::File("list.txt").List(); }), Mentions({"list.txt: is a text file"}));
  EXPECT_THAT(ErrorOf([] { hdf5::File("gone.h5").List(); }), Mentions({"gone.h5: no such file"}));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

}  // namespace
}  // namespace framework::test

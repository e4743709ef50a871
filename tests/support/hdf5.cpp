#include "tests/support/hdf5.hpp"

#include <hdf5.h>

#include <iomanip>
#include <stdexcept>
#include <vector>

#include "framework/error.hpp"

namespace framework::test {
namespace {

template <class Status>
Status Checked(Status status) {
  if (status < 0) throw std::runtime_error("an HDF5 call of the test failed");
  return status;
}

class Handle {
 public:
  explicit Handle(hid_t id) : id_(Checked(id)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }

  hid_t operator*() const { return id_; }

 private:
  hid_t id_;
};

std::string ReadAttribute(hid_t object, const char* name) {
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  const Handle type(H5Aget_type(*attribute));
  if (H5Tget_class(*type) != H5T_STRING) {
    double number = 0;
    Checked(H5Aread(*attribute, H5T_NATIVE_DOUBLE, &number));
    return Text(std::setprecision(15), number);
  }
  if (Checked(H5Tis_variable_str(*type)) > 0) throw std::runtime_error(Text(name, " is not of fixed length"));
  std::string text(H5Tget_size(*type), '\0');
  Checked(H5Aread(*attribute, *type, text.data()));
  return text.substr(0, text.find('\0'));
}

Tensor ReadArray(hid_t dataset) {
  const Handle space(H5Dget_space(dataset));
  std::vector<hsize_t> sizes(Checked(H5Sget_simple_extent_ndims(*space)));
  Checked(H5Sget_simple_extent_dims(*space, sizes.data(), nullptr));
  Tensor tensor = Filled(Shape(sizes.begin(), sizes.end()), 0);
  Checked(H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, tensor.values.data()));
  return tensor;
}

// An iteration's callback that collects names.
template <class Info>
herr_t Collect(hid_t /*object*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

void ReadAttributes(hid_t group, const std::string& prefix, Hdf5Contents& contents) {
  std::vector<std::string> names;
  Checked(H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, Collect<H5A_info_t>, &names));
  for (const std::string& name : names) contents.attributes[prefix + name] = ReadAttribute(group, name.c_str());
}

}  // namespace

Hdf5Contents ReadHdf5(const std::filesystem::path& file) {
  const Handle root(H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  Hdf5Contents contents;
  ReadAttributes(*root, "", contents);
  std::vector<std::string> paths;
  Checked(H5Lvisit(*root, H5_INDEX_NAME, H5_ITER_INC, Collect<H5L_info_t>, &paths));
  for (const std::string& path : paths) {
    const Handle object(H5Oopen(*root, path.c_str(), H5P_DEFAULT));
    if (H5Iget_type(*object) == H5I_GROUP) {
      ReadAttributes(*object, path + '/', contents);
    } else if (H5Tget_class(*Handle(H5Dget_type(*object))) != H5T_STRING) {
      contents.arrays[path] = ReadArray(*object);
    }
  }
  return contents;
}

void WriteHdf5(const std::filesystem::path& file, const Tensors& arrays) {
  const Handle root(H5Fcreate(file.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
  for (const auto& [name, tensor] : arrays) {
    const std::vector<hsize_t> sizes(tensor.shape.begin(), tensor.shape.end());
    const Handle space(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
    const Handle dataset(
        H5Dcreate2(*root, name.c_str(), H5T_NATIVE_FLOAT, *space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    Checked(H5Dwrite(*dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, tensor.values.data()));
  }
}

}  // namespace framework::test

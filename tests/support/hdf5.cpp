#include "tests/support/hdf5.hpp"

#include <hdf5.h>

#include <iomanip>
#include <stdexcept>
#include <vector>

#include "framework/error.hpp"
#include "framework/io/hdf5_library.hpp"

namespace framework::test {
namespace {

using hdf5::Handle;

// Throws if an HDF5 call failed. A failed open shows up here too, because any call on its identifier fails.
template <class Status>
Status Checked(Status status) {
  if (status < 0) throw std::runtime_error("an HDF5 call of the test failed");
  return status;
}

std::string ReadAttribute(hid_t object, const char* name) {
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  const Handle type(H5Aget_type(attribute.id()));
  if (H5Tget_class(type.id()) != H5T_STRING) {
    double number = 0;
    Checked(H5Aread(attribute.id(), H5T_NATIVE_DOUBLE, &number));
    return Text(std::setprecision(15), number);
  }
  if (Checked(H5Tis_variable_str(type.id())) > 0) {
    char* allocated = nullptr;
    Checked(H5Aread(attribute.id(), type.id(), static_cast<void*>(&allocated)));
    std::string text = allocated;
    H5free_memory(allocated);
    return text;
  }
  std::string text(H5Tget_size(type.id()), '\0');
  Checked(H5Aread(attribute.id(), type.id(), text.data()));
  return text.substr(0, text.find('\0'));
}

Tensor ReadArray(hid_t dataset) {
  const Handle space(H5Dget_space(dataset));
  std::vector<hsize_t> sizes(Checked(H5Sget_simple_extent_ndims(space.id())));
  Checked(H5Sget_simple_extent_dims(space.id(), sizes.data(), nullptr));
  Tensor tensor = Filled(Shape(sizes.begin(), sizes.end()), 0);
  Checked(H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, tensor.values.data()));
  return tensor;
}

// Collects names, as the callback of an HDF5 iteration.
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
  const hdf5::Lock lock;  // A data layer may be reading ahead.
  const Handle root(H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  Hdf5Contents contents;
  ReadAttributes(root.id(), "", contents);
  std::vector<std::string> paths;
  Checked(H5Lvisit(root.id(), H5_INDEX_NAME, H5_ITER_INC, Collect<H5L_info_t>, &paths));
  for (const std::string& path : paths) {
    const Handle object(H5Oopen(root.id(), path.c_str(), H5P_DEFAULT));
    if (H5Iget_type(object.id()) == H5I_GROUP) {
      ReadAttributes(object.id(), path + '/', contents);
    } else if (H5Tget_class(Handle(H5Dget_type(object.id())).id()) != H5T_STRING) {
      contents.arrays[path] = ReadArray(object.id());
    }
  }
  return contents;
}

void WriteHdf5(const std::filesystem::path& file, const Tensors& arrays) {
  const hdf5::Lock lock;  // A data layer may be reading ahead.
  const Handle root(H5Fcreate(file.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
  for (const auto& [name, tensor] : arrays) {
    const std::vector<hsize_t> sizes(tensor.shape.begin(), tensor.shape.end());
    const Handle space(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
    const Handle dataset(
        H5Dcreate2(root.id(), name.c_str(), H5T_NATIVE_FLOAT, space.id(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    Checked(H5Dwrite(dataset.id(), H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, tensor.values.data()));
  }
}

}  // namespace framework::test

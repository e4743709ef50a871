# Everything that the build and the tests need, but for CUDA. docs/install.md has the commands.
name: demitasse
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Building
  - gcc_linux-64
  - gxx_linux-64
  - cmake
  - make
  - ninja
  - pkg-config
  # Libraries
  - libprotobuf
  - glog
  - gflags
  - hdf5=*=nompi*
  - openblas
  - libopenblas=*=*openmp*
  - onednn>=3=omp*
  - openmpi
  - lmdb
  - leveldb
  - libjpeg-turbo
  - libpng
  - libtiff
  - libwebp-base
  - libopencv=*=headless*
  - libexif
  - zlib
  - liblzf
  - expat
  - nlohmann_json
  - yaml-cpp
  - ffmpeg
  # Python, with what its commands need
  - python>=3.10
  - pip
  - numpy
  - protobuf
  - pillow>=9
  - onnx
  - onnxruntime=*=*cpu
  - graphviz
  - pydot
  - matplotlib-base
  - huggingface_hub
  - safetensors
  # Tests
  - gtest
  - gmock
  - pytest
  - h5py
  # conda-forge's is too old.
  - pip:
      - nanobind~=3.1

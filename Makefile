# A thin front for CMake. Every target installs the packages that it lacks, configures and builds.
#
#   make            the library, tools, Python module and tests, in build/
#   make demo       train LeNet on Fashion-MNIST, and score it
#   make data       prepare Fashion-MNIST alone
#   make runtest    run the tests; those that need a GPU are skipped without one
#   make gputest    run every GPU test, then again under compute-sanitizer
#   make sanitize   run the tests under AddressSanitizer and UBSan, and the data pipeline under ThreadSanitizer
#   make fuzz       run every parser under libFuzzer, for FUZZ_SECONDS (300)
#   make lint       check format and style; `make format` rewrites the files
#   make wheel      write manylinux wheels to dist/; scripts/build-wheel has the options
#   make install    install the library, its headers, `caffe` and the Python module under PREFIX
#   make clean      remove what was compiled
#
# Options go to CMake like this: make CMAKE_FLAGS=-DDEMITASSE_CUDA=OFF
# The module is built for python3, or for another like this: make PYTHON=/path/to/python

# Set on the command line alone: conda's compilers export a BUILD that means something else.
BUILD = build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
FUZZ_SECONDS ?= 300

compile = cmake --build "$(BUILD)" --parallel $(JOBS)
fashion_mnist = data/fashion_mnist/train.txt data/fashion_mnist/test.txt

.PHONY: all configure demo data runtest gputest sanitize fuzz lint format wheel install clean
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

all: configure
	@$(compile)

configure:
	@scripts/install-packages build
	@scripts/configure "$(BUILD)" $(CMAKE_FLAGS)

demo: configure data
	@$(compile) --target all_tools
	"$(BUILD)/tools/train" --solver models/lenet/solver.prototxt
	"$(BUILD)/tools/test" --model models/lenet/train_test.prototxt --weights models/lenet/lenet_iter_2000.caffemodel

data:
	@scripts/install-packages data
	@ls $(fashion_mnist) >/dev/null 2>&1 || "$$(scripts/find-python h5py)" data/prepare_fashion_mnist.py

runtest: all
	@DEMITASSE_BUILD_DIR="$(BUILD)" scripts/install-packages test
	@scripts/run-tests "$(BUILD)"

gputest: all
	@scripts/gpu-check "$(BUILD)"

sanitize:
	@scripts/install-packages build
	@JOBS=$(JOBS) scripts/sanitize address
	@JOBS=$(JOBS) scripts/sanitize thread

fuzz:
	@scripts/install-packages build
	@JOBS=$(JOBS) scripts/fuzz $(FUZZ_SECONDS)

lint: configure
	@DEMITASSE_BUILD_DIR="$(BUILD)" scripts/lint

format:
	@scripts/lint --format

wheel:
	@JOBS=$(JOBS) DEMITASSE_BUILD_DIR="$(BUILD)" scripts/build-wheel

install: all
	@cmake --install "$(BUILD)" --prefix "$(PREFIX)"

clean:
	@if [ -f "$(BUILD)/CMakeCache.txt" ]; then $(compile) --target clean; fi

# Programs for ThreadSanitizer and libFuzzer. Each compiles only the part of the library that it exercises.

# `paths` matches the starts of those that it needs below src/framework.
function(demitasse_add_part target paths)
  set(sources ${DEMITASSE_SOURCES})
  set(net_formats "catalog/net_formats|families/darknet/cfg/|families/mxnet/symbol/")
  list(FILTER sources INCLUDE REGEX "^src/framework/(core/|gpu/|io/|${net_formats}|${paths})")
  list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/")
  set(schema "${DEMITASSE_GENERATED_DIR}/caffe.pb.cc")
  set_source_files_properties("${schema}" PROPERTIES GENERATED ON SKIP_PRECOMPILE_HEADERS ON
                                                     COMPILE_OPTIONS "-w;-O0;-fno-sanitize=all")
  add_executable(${target} EXCLUDE_FROM_ALL ${sources} "${schema}" ${ARGN})
  add_dependencies(${target} schema)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE demitasse_dependencies)
  demitasse_precompile_headers(${target})
endfunction()

if(DEMITASSE_SANITIZE MATCHES "thread")
  demitasse_add_part(demitasse_pipeline_tests "data/"
                     data/hdf5_source_test.cpp data/pipeline_test.cpp data/prefetcher_test.cpp
                     support/errors.cpp support/files.cpp support/hdf5.cpp support/tensor.cpp
                     ../src/layer_test/tensor.cpp)
  target_link_libraries(demitasse_pipeline_tests PRIVATE GTest::gtest GTest::gmock GTest::gtest_main)
else()
  string(JOIN "|" parsers "darknet/(weights_file|data/(dataset|coco_dataset|data_file|data_yaml))"
                          "detection/(label_map|data/(annotat(ed_datum|ion_files)|coco_json))"
                          "mxnet/(params_file|records)" "situation/(frame_structure|label_list)")
  demitasse_add_part(demitasse_fuzz "families/(${parsers})" fuzz/main.cpp fuzz/seeds.cpp fuzz/targets.cpp)
  # A Clang from conda would otherwise mix its own OpenSSL and zlib with those that the system's libraries need.
  target_link_options(demitasse_fuzz PRIVATE -fsanitize=fuzzer "LINKER:-rpath,$<TARGET_FILE_DIR:ZLIB::ZLIB>")
endif()

# Programs for ThreadSanitizer and libFuzzer. Each compiles only the part of the library that it exercises.

# `paths` matches the starts of those that it needs below src/framework.
function(demitasse_add_part target paths)
  get_target_property(sources demitasse SOURCES)
  list(FILTER sources INCLUDE REGEX "^src/framework/(core/|gpu/|${paths})")
  list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/")
  set(schema "${DEMITASSE_GENERATED_DIR}/caffe.pb.cc")
  set_source_files_properties("${schema}" PROPERTIES GENERATED ON SKIP_PRECOMPILE_HEADERS ON
                                                     COMPILE_OPTIONS "-w;-O0;-fno-sanitize=all")
  add_executable(${target} EXCLUDE_FROM_ALL ${sources} "${schema}" ${ARGN})
  add_dependencies(${target} schema)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_include_directories(${target} SYSTEM PRIVATE "${DEMITASSE_GENERATED_DIR}")
  foreach(property IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS LINK_LIBRARIES)
    get_target_property(values demitasse ${property})
    set_property(TARGET ${target} APPEND PROPERTY ${property} ${values})
  endforeach()
  demitasse_precompile_headers(${target})
endfunction()

if(DEMITASSE_SANITIZE MATCHES "thread")
  demitasse_add_part(demitasse_pipeline_tests "io/|data/|detection/"
                     data/hdf5_source_test.cpp data/pipeline_test.cpp data/prefetcher_test.cpp
                     support/errors.cpp support/files.cpp support/hdf5.cpp support/tensor.cpp)
  target_link_libraries(demitasse_pipeline_tests PRIVATE GTest::gtest GTest::gmock GTest::gtest_main)
else()
  demitasse_add_part(demitasse_fuzz "io/|data/annotat(ed_datum|ion_files)|data/darknet/dataset"
                     fuzz/main.cpp fuzz/seeds.cpp fuzz/targets.cpp)
  # A Clang from conda would otherwise mix its own OpenSSL and zlib with those that the system's libraries need.
  target_link_options(demitasse_fuzz PRIVATE -fsanitize=fuzzer "LINKER:-rpath,$<TARGET_FILE_DIR:ZLIB::ZLIB>")
endif()

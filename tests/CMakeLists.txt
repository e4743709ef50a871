# Every C++ test is in one program, which starts CUDA once. Adding a NAME_test.cpp needs no change here.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp fuzz/seeds.cpp fuzz/targets.cpp)
add_executable(demitasse_tests ${sources})
target_include_directories(demitasse_tests PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(demitasse_tests PRIVATE layer_test GTest::gtest GTest::gmock ZLIB::ZLIB)
target_compile_options(demitasse_tests PRIVATE -O0)  # Tests take longer to compile than to run.
set_source_files_properties(support/files.cpp PROPERTIES COMPILE_DEFINITIONS
                            "DEMITASSE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"" SKIP_PRECOMPILE_HEADERS ON)
demitasse_precompile_headers(demitasse_tests caffe.pb.h gtest/gtest.h gmock/gmock.h)
demitasse_unite_folders(demitasse_tests)
add_dependencies(demitasse_tests all_tools)

add_subdirectory(plugins)

if(DEMITASSE_SANITIZE MATCHES "thread|fuzzer")
  include(parts.cmake)
endif()

// libFuzzer's entry points. --target=NAME picks the parser. Without that flag, the program lists the names.
#include <glog/logging.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <span>

#include "framework/error.hpp"
#include "framework/io/files.hpp"
#include "tests/fuzz/targets.hpp"

namespace framework::test {
namespace {

const FuzzTarget* chosen = nullptr;

void Start(std::span<char*> arguments) {
  FLAGS_minloglevel = google::GLOG_FATAL;
  for (const FuzzTarget& target : FuzzTargets()) {
    for (const char* argument : arguments) chosen = argument == Text("--target=", target.name) ? &target : chosen;
  }
  if (chosen == nullptr) {
    for (const FuzzTarget& target : FuzzTargets()) std::cout << target.name << '\n';
    std::exit(arguments.size() == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  const std::filesystem::path corpus = arguments.back();
  if (!std::filesystem::is_directory(corpus)) return;
  int number = 0;
  for (const std::string& seed : chosen->seeds()) WriteFile(corpus / Text("seed-", number++), seed);
}

}  // namespace
}  // namespace framework::test

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  framework::test::Start({*arguments, static_cast<std::size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  framework::test::chosen->Accepts({reinterpret_cast<const char*>(bytes), size});
  return 0;
}

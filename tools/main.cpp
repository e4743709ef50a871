#include "tools/cli/main.hpp"

// DEMITASSE_COMMAND is empty for `caffe`, and names the command of the programs that run just one.
int main(int argc, char** argv) { return framework::tools::Main(argc, argv, DEMITASSE_COMMAND); }

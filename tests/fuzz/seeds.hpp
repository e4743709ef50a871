// Small valid files of each format, for the fuzzers to start from.
#pragma once

#include <string>
#include <vector>

namespace framework::test {

using Seeds = std::vector<std::string>;

Seeds PrototxtSeeds();
Seeds BinaryNetSeeds();
Seeds ListSeeds();
Seeds WindowListSeeds();
Seeds FrameStructureSeeds();
Seeds SolverStateSeeds();
Seeds DatumSeeds();
Seeds LmdbSeeds();
Seeds IdxSeeds();
Seeds BmpSeeds();
Seeds PnmSeeds();
Seeds ExifSeeds();
Seeds AnnotationSeeds();
Seeds AnnotatedDatumSeeds();
Seeds CfgSeeds();
Seeds DarknetFileSeeds();
Seeds CocoDatasetSeeds();
Seeds DataYamlSeeds();
Seeds SymbolSeeds();
Seeds ParamsSeeds();
Seeds RecordSeeds();

// Returns the database that LmdbSeeds describe changes to. It has a branch page, leaf pages and a large value.
std::string SmallLmdb();

}  // namespace framework::test

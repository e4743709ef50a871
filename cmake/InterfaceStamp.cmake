# A script that writes OUTPUT, the header by which a plugin says what it was built for. The stamp is VERSION and a hash
# of the public headers and the schema under ROOT, since any change to those can change a layer's binary interface.

file(GLOB_RECURSE files "${ROOT}/include/*")
set(hashes "")
foreach(file IN LISTS files ITEMS "${ROOT}/proto/caffe.proto")
  file(SHA256 "${file}" hash)
  string(APPEND hashes "${hash}")
endforeach()
string(SHA256 hash "${hashes}")
string(SUBSTRING "${hash}" 0 8 hash)

file(WRITE "${OUTPUT}" "\
// The build writes this file. LoadPlugin looks for this text in a library before it loads that library.
#pragma once

namespace framework {

[[gnu::used]] static constexpr char kInterfaceStamp[] = \"Demitasse's layer interface: ${VERSION} (${hash})\";

}  // namespace framework
")

# The flags for DEMITASSE_SANITIZE. scripts/sanitize and scripts/fuzz configure such builds.

if(DEMITASSE_SANITIZE)
  set(flags "-fsanitize=${DEMITASSE_SANITIZE}" -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  if(DEMITASSE_SANITIZE MATCHES "undefined")
    list(APPEND flags -fsanitize=float-cast-overflow)  # Labels and boxes are floats that become indices.
  endif()
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
  add_link_options("-fsanitize=${DEMITASSE_SANITIZE}")
  # Protobuf's headers have to agree with its library about NDEBUG.
  add_compile_definitions(NDEBUG _GLIBCXX_ASSERTIONS)
endif()

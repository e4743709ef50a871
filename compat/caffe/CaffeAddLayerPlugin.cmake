# caffe_add_layer_plugin(NAME SOURCES...) makes the plugin libNAME.so from layers that were written for Caffe.
#
# SOURCES are their .cpp and .cu files, and at most one .proto file, which may be the fork's whole caffe.proto. The plugin
# gets those messages and LayerParameter fields of that file that the other SOURCES use and our schema lacks. Without
# CUDA, the .cu files are left out and CPU_ONLY is defined.

macro(caffe_add_layer_plugin name)
  demitasse_add_plugin(${name})
  _caffe_add_layer_plugin(${name} ${ARGN})
endmacro()

# Returns the end of the first block of a text, just after its closing brace.
function(_caffe_end_of_block result text)
  set(depth 0)
  set(end 0)
  while(text MATCHES "^[^{}]*([{}])")
    string(LENGTH "${CMAKE_MATCH_0}" length)
    string(SUBSTRING "${text}" ${length} -1 text)
    math(EXPR end "${end} + ${length}")
    if(CMAKE_MATCH_1 STREQUAL "{")
      math(EXPR depth "${depth} + 1")
    elseif(depth GREATER 1)
      math(EXPR depth "${depth} - 1")
    else()
      set(${result} ${end} PARENT_SCOPE)
      return()
    endif()
  endwhile()
  message(FATAL_ERROR "A brace is never closed in ${proto}.")
endfunction()

# Sets `messages` to the text of what `proto` adds to our schema, and `fields` to pairs of a type and a field's name.
# What the text `uses` does not name is left out, since it could clash with another plugin from the same fork.
function(_caffe_find_additions proto uses)
  file(READ "${DEMITASSE_PROTO_DIR}/caffe.proto" ours)
  string(REGEX MATCH "\nmessage LayerParameter {.*" our_layer "${ours}")
  string(FIND "${our_layer}" "\n}" end)
  string(SUBSTRING "${our_layer}" 0 ${end} our_layer)
  file(READ "${proto}" text)
  string(REGEX REPLACE "//[^\n]*|/\\*([^*]|\\*+[^*/])*\\*+/" "" text "${text}")
  set(space "[ \t\r\n]")
  set(messages "")
  set(fields "")
  set(unused "")
  while(text MATCHES "(message|enum)${space}+([A-Za-z0-9_]+)${space}*{.*")
    set(text "${CMAKE_MATCH_0}")
    set(type "${CMAKE_MATCH_2}")
    _caffe_end_of_block(end "${text}")
    string(SUBSTRING "${text}" 0 ${end} block)
    string(SUBSTRING "${text}" ${end} -1 text)
    if(type STREQUAL "LayerParameter")
      string(REGEX MATCHALL "optional${space}+[A-Z][A-Za-z0-9_]*${space}+[A-Za-z0-9_]+_param${space}*=" declared "${block}")
      foreach(declaration IN LISTS declared)
        string(REGEX MATCH "${space}([A-Za-z0-9_]+)${space}+([A-Za-z0-9_]+)" _ "${declaration}")
        set(field_type "${CMAKE_MATCH_1}")
        set(field "${CMAKE_MATCH_2}")
        string(TOLOWER "${field}" accessor)
        if(NOT our_layer MATCHES " ${field} =" AND uses MATCHES "[.>](has_)?${accessor}${space}*\\(")
          list(APPEND fields ${field_type} ${field})
          string(APPEND uses " ${field_type} ")
        endif()
      endforeach()
    elseif(NOT ours MATCHES "\n(message|enum) ${type} {")
      list(APPEND unused ${type})
      set(block_of_${type} "${block}")
    endif()
  endwhile()
  while(unused)
    list(JOIN unused "|" any)
    if(NOT "${uses}${messages}" MATCHES "[^A-Za-z0-9_](${any})[^A-Za-z0-9]")
      break()
    endif()
    list(REMOVE_ITEM unused ${CMAKE_MATCH_1})
    string(APPEND messages "${block_of_${CMAKE_MATCH_1}}\n")
  endwhile()
  set(messages "${messages}" PARENT_SCOPE)
  set(fields "${fields}" PARENT_SCOPE)
endfunction()

function(_caffe_add_layer_plugin name)
  set(sources ${ARGN})
  set(proto ${ARGN})
  list(FILTER sources EXCLUDE REGEX "\\.proto$")
  list(FILTER proto INCLUDE REGEX "\\.proto$")
  list(LENGTH proto count)
  if(count GREATER 1)
    message(FATAL_ERROR "The plugin ${name} has ${count} .proto files; join them into one.")
  elseif(proto)
    cmake_path(ABSOLUTE_PATH proto NORMALIZE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${proto}" ${sources})
    set(uses "")
    foreach(source IN LISTS sources)
      file(READ "${source}" text)
      string(APPEND uses "${text}")
    endforeach()
    _caffe_find_additions("${proto}" "${uses}")
  endif()

  # Each new field gets its accessors in a copy of our header, at the place that protoc marks for such additions. The
  # class keeps its layout, since the values lie in plugin_field.
  set(declarations "")
  set(accessors "")
  set(definitions "")
  set(registrations "")
  while(fields)
    list(POP_FRONT fields type field)
    string(TOLOWER "${field}" accessor)
    if(messages MATCHES "message[ \t]+${type}[^A-Za-z0-9_]")
      string(APPEND declarations "class ${type};\n")
    endif()
    string(APPEND accessors " public:\n  const ${type}& ${accessor}() const;\n  bool has_${accessor}() const;\n")
    string(APPEND definitions
      "const ${type}& LayerParameter::${accessor}() const {\n"
      "  return static_cast<const ${type}&>(detail::ReadPluginField(*this, \"${field}\", &${type}::default_instance()));\n}\n"
      "bool LayerParameter::has_${accessor}() const { return detail::HasPluginField(*this, \"${field}\"); }\n")
    string(APPEND registrations "REGISTER_LAYER_PARAMETER(${field}, ${type});\n")
  endwhile()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}_schema")
  set(stem "${name}_additions")
  file(CONFIGURE OUTPUT "${folder}/${stem}.proto" @ONLY
       CONTENT "syntax = \"proto2\";\npackage caffe;\nimport \"caffe.proto\";\n@messages@")
  file(CONFIGURE OUTPUT "${folder}/caffe/proto/caffe.pb.h" @ONLY
       CONTENT "#pragma once\n#include <caffe.pb.h>\n#include <@stem@.pb.h>\n")
  file(CONFIGURE OUTPUT "${folder}/extend.cmake" @ONLY CONTENT [=[
file(READ "@CAFFE_SCHEMA_HEADER@" header)
string(REPLACE "protoc_insertion_point(class_scope:caffe.LayerParameter)" "\n@accessors@ private:" header "${header}")
file(WRITE "@folder@/caffe.pb.h" "#pragma once\nnamespace caffe {\n@declarations@}\n" "${header}")
]=])
  file(CONFIGURE OUTPUT "${folder}/fields.cpp" @ONLY CONTENT [=[
#include "caffe/detail/any_layer.hpp"
#include "framework/layer.hpp"
namespace caffe {
@definitions@@registrations@}
]=])
  add_custom_command(OUTPUT "${folder}/${stem}.pb.cc" "${folder}/${stem}.pb.h" "${folder}/caffe.pb.h" VERBATIM
                     DEPENDS "${folder}/${stem}.proto" "${folder}/extend.cmake" "${CAFFE_SCHEMA_HEADER}"
                     COMMAND protobuf::protoc "-I${folder}" "-I${DEMITASSE_PROTO_DIR}" "--cpp_out=${folder}" "${folder}/${stem}.proto"
                     COMMAND "${CMAKE_COMMAND}" -P "${folder}/extend.cmake")

  if(NOT (DEMITASSE_WITH_CUDA AND CMAKE_CUDA_COMPILER_LOADED))
    list(FILTER sources EXCLUDE REGEX "\\.cu$")
    target_compile_definitions(${name} PRIVATE CPU_ONLY)
  else()
    target_include_directories(${name} SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  endif()
  target_sources(${name} PRIVATE ${sources} "${folder}/fields.cpp" "${folder}/${stem}.pb.cc" "${folder}/caffe.pb.h")
  target_include_directories(${name} BEFORE PRIVATE "${folder}")
  target_compile_definitions(${name} PRIVATE CAFFE_LAYER_PLUGIN)
  target_link_libraries(${name} PRIVATE demitasse::caffe)
  target_link_options(${name} PRIVATE LINKER:--no-undefined)  # A missing .cu file shows now, and not when it is loaded.
endfunction()

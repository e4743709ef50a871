#include "framework/layers/registry.hpp"

#include <map>
#include <mutex>
#include <utility>

#include "framework/io/known_forks.hpp"
#include "framework/io/plugin_fields.hpp"
#include "framework/layer.hpp"

namespace framework {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, LayerFactory> factories;
  RegistrationLog log;
};

// The registry is never destroyed, because at exit a factory may belong to a library or an interpreter that is gone.
Registry& TheRegistry() {
  static Registry& registry = *new Registry;
  return registry;
}

thread_local std::string definition_file;

LayerFactory FindFactory(const std::string& type) {
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  const auto found = registry.factories.find(type);
  return found == registry.factories.end() ? nullptr : found->second;
}

}  // namespace

void RegisterLayer(const std::string& type, LayerFactory factory) {
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  registry.factories[type] = std::move(factory);
  registry.log.types.push_back(type);
}

// This runs while a library is being loaded, where an exception would end the process.
void RegisterLayerParameter(const std::string& field, const google::protobuf::Descriptor& type) {
  try {
    AddPluginField(field, type);
  } catch (const Error& error) {
    const std::scoped_lock lock(TheRegistry().mutex);
    TheRegistry().log.problem = error.message();
  }
}

ScopedDefinitionFile::ScopedDefinitionFile(std::string file)
    : outer_(std::exchange(definition_file, std::move(file))) {}

ScopedDefinitionFile::~ScopedDefinitionFile() { definition_file = std::move(outer_); }

const std::string& ScopedDefinitionFile::Current() { return definition_file; }

RegistrationLog TakeRegistrationLog() {
  const std::scoped_lock lock(TheRegistry().mutex);
  return std::exchange(TheRegistry().log, {});
}

std::vector<std::string> LayerTypes() {
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  std::vector<std::string> types;
  types.reserve(registry.factories.size());
  for (const auto& [type, factory] : registry.factories) types.push_back(type);
  return types;
}

std::shared_ptr<Layer> CreateLayer(const caffe::LayerParameter& param) {
  if (const LayerFactory factory = FindFactory(param.type())) return factory(param);
  if (param.type().empty()) throw Error("it has no type; add one, such as type: \"ReLU\"");
  const std::vector<std::string> types = LayerTypes();
  std::string remedy = ForkRemedy(param.type());
  if (remedy.empty()) remedy = DidYouMean(param.type(), types);
  if (remedy.empty()) {
    for (const std::string& type : types) {
      remedy += (remedy.empty() ? "; load its plugin, or use one of " : ", ") + type;
    }
  }
  throw Error(Text("unknown layer type \"", param.type(), '"', remedy));
}

}  // namespace framework

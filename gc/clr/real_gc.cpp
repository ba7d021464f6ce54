#include "gc/clr/real_gc.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "gc/clr/names.h"

namespace gcevents::clr {
namespace {

namespace fs = std::filesystem;

// The regions GC. libclrgc.so beside it is the older one, which uses segments.
constexpr const char* kBuiltInGc = "libclrgcexp.so";

// A setting that names the bridge is how we came to be loaded, and says nothing of the real GC.
std::string FirstSet(std::initializer_list<const char*> variables, const std::string& property) {
  for (const char* variable : variables) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0' && !IsBridge(value)) return value;
  }
  return IsBridge(property) ? "" : property;
}

std::string PropertyOf(const ForeignObject& runtime, const char* name) {
  const char* value = nullptr;
  if (!runtime.Call(runtime_method::kGetString, name, name, &value)) return {};
  std::string copy = value;
  runtime.Call(runtime_method::kFreeString, value);
  return copy;
}

// In the runtime's order: a path before a name, a variable before a property, and a name in the
// program's folder before the runtime's.
template <class Property>
fs::path ChooseGc(const fs::path& runtime_folder, Property property) {
  std::string path = FirstSet({kRealGcVariable, "COMPlus_GCPath"}, property("System.GC.Path"));
  if (!path.empty()) return path;
  const std::string name = FirstSet({"DOTNET_GCName", "COMPlus_GCName"}, property("System.GC.Name"));
  if (name.empty()) return runtime_folder / kBuiltInGc;
  const fs::path program_folder = property("APP_CONTEXT_BASE_DIRECTORY");
  return (!program_folder.empty() && exists(program_folder / name) ? program_folder : runtime_folder) / name;
}

fs::path FileOf(const void* address) {
  Dl_info info{};
  link_map* module = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0) return {};
  return *module->l_name == '\0' ? fs::read_symlink("/proc/self/exe") : module->l_name;
}

}  // namespace

RealGc LoadGc(const fs::path& file, const VersionInfo& runtime_version) {
  void* library = dlopen(file.c_str(), RTLD_LAZY);
  if (library == nullptr) throw std::runtime_error(dlerror());
  void* version_info = dlsym(library, "GC_VersionInfo");
  void* initialize = dlsym(library, "GC_Initialize");
  if (version_info == nullptr || initialize == nullptr || FileOf(initialize) == FileOf(kBuiltInGc)) {
    throw std::runtime_error(file.string() + " is not a GC");
  }
  RealGc gc{file, runtime_version, reinterpret_cast<InitializeFunction*>(initialize)};
  reinterpret_cast<VersionInfoFunction*>(version_info)(&gc.version);
  return gc;
}

fs::path FolderOf(const void* address) { return FileOf(address).parent_path(); }

fs::path GcFromEnvironment(const fs::path& runtime_folder) {
  return ChooseGc(runtime_folder, [](const char*) { return std::string(); });
}

fs::path GcFromSettings(const fs::path& runtime_folder, const ForeignObject& runtime) {
  return ChooseGc(runtime_folder, [&](const char* name) { return PropertyOf(runtime, name); });
}

}  // namespace gcevents::clr

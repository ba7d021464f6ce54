#include "tests/bridge/forwarding_gc.h"

#include <dlfcn.h>

#include <cstdlib>

#include "gc/clr/real_gc.h"

namespace gcevents::test {
namespace {

clr::InitializeFunction* initialize = nullptr;

}  // namespace

extern "C" [[gnu::visibility("default")]] void GC_VersionInfo(clr::VersionInfo* info) {
  const void* in_runtime = dlsym(dlopen("libcoreclr.so", RTLD_LAZY | RTLD_NOLOAD), "coreclr_initialize");
  const clr::RealGc gc = clr::LoadGc(clr::FolderOf(in_runtime) / "libclrgcexp.so", *info);
  initialize = gc.initialize;
  *info = gc.version;
  if (std::getenv("TEST_GC_IS_NEWER") != nullptr) info->minor += 100;
}

extern "C" [[gnu::visibility("default")]] std::int32_t GC_Initialize(void* runtime, void** heap,
                                                                     void** handle_manager,
                                                                     void* dac_variables) {
  const std::int32_t result = initialize(runtime, heap, handle_manager, dac_variables);
  if (result == 0) OnInitialized(runtime, *heap);
  return result;
}

}  // namespace gcevents::test

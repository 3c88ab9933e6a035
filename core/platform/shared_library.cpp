#include "core/platform/shared_library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <stdexcept>

namespace rayfit::platform {

const void* load_symbol(const char* library, const char* symbol) {
  void* handle = dlopen(library, RTLD_NOW);
  const void* found = handle == nullptr ? nullptr : dlsym(handle, symbol);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps it for each thread
  if (found == nullptr) throw std::runtime_error(fmt::format("the installation is incomplete: {}", dlerror()));
  return found;
}

}  // namespace rayfit::platform

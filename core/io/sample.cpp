#include "core/io/sample.h"

#include "core/platform/process.h"

namespace rayfit {

namespace {

Path installed(const char* name, const char* what) {
  Path file = platform::program_path().parent_path().parent_path() / name;
  if (!exists(file)) refuse(file, "the {} is not installed", what);
  return canonical(file);
}

}  // namespace

Path sample_case() { return installed("share/rayfit/sample/case.json", "sample"); }
Path manual_page() { return installed("share/doc/rayfit/README.md", "manual"); }

}  // namespace rayfit

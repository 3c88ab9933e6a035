#include "core/io/sample.h"

#include "core/platform/process.h"

namespace rayfit {

Path sample_case() {
  const Path prefix = platform::program_path().parent_path().parent_path();
  const Path file = prefix / "share/rayfit/sample/case.json";
  if (!exists(file)) refuse(file, "the sample is not installed");
  return canonical(file);
}

}  // namespace rayfit

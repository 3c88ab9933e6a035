#include "core/io/sample.h"

namespace rayfit {

Path sample_case() {
  const Path prefix = std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
  const Path file = prefix / "share/rayfit/sample/case.json";
  if (!exists(file)) refuse(file, "the sample is not installed");
  return canonical(file);
}

}  // namespace rayfit

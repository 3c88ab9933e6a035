#pragma once

#include <assimp/cimport.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>

#include "core/io/modules/module.h"

namespace rayfit {

struct AssimpCalls {
  static constexpr const char* kModule = "librayfit-mesh.so";

  RAYFIT_CALL(aiImportFileFromMemory);
  RAYFIT_CALL(aiReleaseImport);
};

}  // namespace rayfit

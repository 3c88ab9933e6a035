#include "core/io/modules/assimp_calls.h"

extern "C" const rayfit::AssimpCalls rayfit_calls{};

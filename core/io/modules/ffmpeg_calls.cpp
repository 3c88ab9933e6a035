#include "core/io/modules/ffmpeg_calls.h"

extern "C" const rayfit::FfmpegCalls rayfit_calls{};

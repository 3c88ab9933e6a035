#pragma once

#include "core/io/pixels/video.h"

namespace rayfit {

/// Vision Research's format for Phantom cameras. FFmpeg knows neither its packing in 12 bits nor its time stamps, and
/// applies one of its two flips. XMALab, with which such cameras are calibrated, applies none.
std::unique_ptr<VideoFile> open_cine(const Path& file);

}  // namespace rayfit

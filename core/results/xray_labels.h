#pragma once

#include "core/io/output.h"
#include "core/results/result_json.h"

namespace rayfit {

/// annotations.json, and then an image for each view.
std::vector<Path> xray_label_files(const Path& folder, std::size_t views);

/// Whether those files are there, as far as the first lists images.
bool has_xray_labels(const std::vector<Path>& files);

/// Writes the masks and points that are trusted onto the X-rays as they are stored. Says what it has left out.
Warnings write_xray_labels(Outputs& outputs, const Path& folder, const Result& result, const Device& device);

}  // namespace rayfit

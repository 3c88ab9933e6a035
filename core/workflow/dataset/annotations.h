#pragma once

#include "core/io/output.h"
#include "core/workflow/dataset/dataset_part.h"
#include "core/workflow/dataset/recipe.h"

namespace rayfit {

/// Joins a set's parts as one COCO file. A set may be larger than the memory, so they pass through one at a time.
/// `volume_hashes` has one for each subject that has a part.
void write_annotations(OutputFile& file, std::span<const DatasetPart> parts, const DatasetRecipe& recipe,
                       const std::vector<std::string>& landmarks, const std::map<int, std::string>& volume_hashes);

}  // namespace rayfit

#pragma once

#include "core/case/input_hashes.h"
#include "core/io/json.h"

namespace rayfit {

struct Click {
  int view = 0;
  Vec2 pixel;  ///< in the image as it is stored
};

struct LocationRequest {
  std::vector<Click> clicks;
  int object = 0;
  double click_error_pixels = 0.5;  ///< the standard deviation along a row or a column
};

/// Where something that is seen in a result's views lies in an object's volume, as docs/c-arm.md describes it.
/// `file` is where the result is, or would be. Nothing is trusted if an input that is still there has changed.
/// Throws InputError for clicks that do not suit it.
Json locate(const Json& stored, const Path& file, const LocationRequest& request, InputHashes& hashes);

}  // namespace rayfit

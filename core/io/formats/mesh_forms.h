#pragma once

#include <string>
#include <string_view>

namespace rayfit {

/// A mesh file in the one spelling that Assimp reads. It takes other cases, blanks, encodings and padding for damage,
/// opens the files that an OBJ names, and spends memory on a PLY header's word.
struct PlainMesh {
  std::string bytes;
  double faces = 0;  ///< that a header promises
  bool has_end = true;
};

/// `extension` is .stl, .ply or .obj. Throws InputError for a file that is too short for its header.
PlainMesh plain_mesh(std::string_view bytes, std::string_view extension);

}  // namespace rayfit

#pragma once

#include <filesystem>
#include <fstream>
#include <string_view>

namespace rayfit {

/// As a user's own program would, past the guard.
inline void write_file(const std::filesystem::path& file, std::string_view bytes) {
  create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
}

}  // namespace rayfit

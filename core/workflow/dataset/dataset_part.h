#pragma once

#include <fstream>

#include "core/io/json.h"

namespace rayfit {

// A part does not know the other CTs' labels, so it has a label's own number in place of its category.
inline constexpr int kToolLabel = -1;
inline constexpr int kLandmarksLabel = -2;

/// Some images of one CT, in a folder of their own. Its file has a line about itself, and then one for each image.
struct DatasetPart {
  int subject = 0;
  std::vector<int> indices;
  Path folder;

  [[nodiscard]] Path file() const { return folder / "part.jsonl"; }
  [[nodiscard]] Path image(int index) const { return folder / fmt::format("{:08}.png", index); }

  /// Of its file, which may be missing or cut short.
  [[nodiscard]] std::size_t whole_lines() const {
    std::ifstream text(file());
    std::size_t count = 0;
    for (std::string line; std::getline(text, line) && !text.eof();) ++count;
    return count;
  }

  /// Calls `take` with the file's first line, and a function that gives each further one.
  template <class Take>
  auto read(const Take& take) const {
    std::ifstream lines(file());
    const auto next = [&] {
      std::string line;
      std::getline(lines, line);
      return parse_json(line);
    };
    return naming(file(), [&] {
      const Json head = next();
      check_version(JsonValue(head), "rayfit_dataset_part", 1);
      return take(JsonValue(head), next);
    });
  }
};

}  // namespace rayfit

#include "core/io/formats/framespec.h"

#include <fmt/ranges.h>

#include "core/io/table.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

constexpr std::size_t kMostBeads = 10'000;

std::vector<std::string> words_of(std::string_view line) {
  std::string spaced = lower_case(line);
  std::ranges::replace_if(
      spaced, [](char c) { return std::string_view(",;\t\"").find(c) != std::string_view::npos; }, ' ');
  std::vector<std::string> words;
  for (const std::string_view word : split(spaced, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

/// A header such as "s6.5, s6.5, s6.5, name" scales the axes.
Vec3 scales_in(std::string_view header) {
  const std::vector<std::string> words = words_of(header);
  Vec3 scales = Vec3::Ones();
  for (int axis = 0; axis < 3 && words.size() >= 4; ++axis) {
    const std::optional<double> scale =
        words[axis].starts_with('s') ? parse_number(words[axis].substr(1)) : std::nullopt;
    if (!scale) return Vec3::Ones();
    scales[axis] = *scale;
  }
  return scales;
}

}  // namespace

int Framespec::find(std::string_view name_or_number) const {
  const std::string name = lower_case(trim(name_or_number));
  const double number = parse_number(name).value_or(0);
  if (number >= 1 && number <= static_cast<double>(beads.size()) && number == std::floor(number))
    return static_cast<int>(number) - 1;
  if (names.contains(name)) return names.at(name);
  throw InputError(fmt::format("there is no bead '{}': give a number from 1 to {}, or a name from the .ref file", name,
                               beads.size()));
}

Framespec parse_framespec(std::string_view text) {
  std::vector<std::string_view> lines = lines_of(text);
  std::erase_if(lines, [](std::string_view line) {
    return line.starts_with("sep=") || is_comment(line) || words_of(line).empty();
  });
  if (lines.size() < 2 || lines.size() > kMostBeads)
    throw InputError(fmt::format("a framespec needs a header, and then a line for each of up to {} beads", kMostBeads));
  if (parse_number(words_of(lines[0])[0]))
    throw InputError(
        R"(a framespec's first line must be a header, such as "x y z"; XMALab would pass over this one's bead)");
  const Vec3 scales = scales_in(lines[0]);
  Framespec framespec;
  // The header is often divided otherwise than the beads.
  for (const TableRow& row : parse_table(text.substr(lines[1].data() - text.data()))) {
    const std::size_t index = framespec.beads.size();
    const std::optional<std::vector<double>> spaced = row.cell(1).empty() ? parse_numbers(row.cell(0)) : std::nullopt;
    Vec3 bead;
    for (int axis = 0; axis < 3; ++axis)
      bead[axis] =
          scales[axis] * (spaced && spaced->size() == 3 ? (*spaced)[axis] : parse_number(row.cell(axis)).value_or(NAN));
    if (!(bead.array().abs() < 1e6).all()) throw InputError(fmt::format("bead {}: expected its x, y and z", index + 1));
    framespec.beads.push_back(bead);
    if (!row.cell(3).empty()) framespec.names[lower_case(row.cell(3))] = static_cast<int>(index);
  }
  return framespec;
}

void add_references(std::string_view text, Framespec& framespec) {
  for (const std::string_view line : lines_of(text)) {
    const std::vector<std::string> words = words_of(line);
    if (words.empty() || is_comment(line) || line.starts_with("sep=")) continue;
    if (words.size() < 2) throw InputError(fmt::format("expected a bead's number and its name, not '{}'", line));
    framespec.names[fmt::format("{}", fmt::join(words.begin() + 1, words.end(), " "))] = framespec.find(words[0]);
  }
}

}  // namespace rayfit

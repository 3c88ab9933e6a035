#include "core/workflow/dataset/recipe.h"

#include <algorithm>

#include "core/io/formats/segmentation.h"
#include "core/io/table.h"
#include "core/io/text.h"
#include "core/simulation/spectrum.h"

namespace rayfit {

const std::array<VariedKey, kVariedCount> kVariedKeys{
    {{"primary_degrees", {-45, 45}, {-360, 360}, "The C-arm's angle about the patient: 0 is frontal, 90 left lateral"},
     {"secondary_degrees", {-20, 20}, {-89, 89}, "Its angle towards the head"},
     {"roll_degrees", {-10, 10}, {-360, 360}, "The image's rotation about the beam"},
     {"off_centre", {-0.5, 0.5}, {-2, 2}, "The isocentre along each axis, from -1 to 1 across the bone's box"},
     {"field_mm", {200, 300}, {1, 600}, "The field's width at the isocentre"},
     {"source_to_isocentre_mm", {650, 800}, {400, 5000}, "The source's distance from it"},
     {"kvp", {70, 120}, {kLeastKvp, kMostKvp}, "The tube's voltage"},
     {"filter_mm", {3, 8}, {0, 50}, "Its filter, as aluminium"},
     {"photons", {1e4, 2e5}, {0, 1e12}, "For each pixel in air, drawn evenly in the logarithm; 0 for no noise"},
     {"scatter", {0.1, 0.6}, {0, 20}, "Over the primary beam, behind 150 mm of water"},
     {"blur_pixels", {0.3, 1}, {0, 20}, "The detector's blur (a Gaussian's sigma)"},
     {"collimation", {0, 0.1}, {0, 0.45}, "The share of the image that is covered from each side"},
     {"tool_count", {0, 2}, {0, 16}, "How many of the tools lie in the beam"}}};

std::vector<Source> DatasetSubject::sources() const {
  std::vector<Source> all{volume};
  if (segmentation) all.push_back(as_segmentation(*segmentation));
  if (points) all.push_back(*points);
  return all;
}

void DatasetSubject::require_files() const {
  for (const Source& source : sources()) {
    if (!source.is_folder()) require_file(source.path());
  }
}

std::vector<std::string> DatasetSubject::hashes() const {
  std::vector<std::string> all;
  for (const Source& source : sources()) all.push_back(source.hash());
  return all;
}

Identifiers DatasetSubject::identifiers() const {
  std::vector<Path> headers;
  for (const Source& source : sources()) {
    // A folder may begin with a DICOMDIR or a report.
    if (const std::vector<Path> files = source.files(); !files.empty()) headers.push_back(files[files.size() / 2]);
  }
  return Identifiers(headers);
}

Warnings DatasetSubject::anonymous(const Warnings& warnings) const {
  if (warnings.empty()) return {};
  Replacements roles;
  roles.add_files(volume, "[a file of the CT]");
  if (segmentation) roles.add_files(as_segmentation(*segmentation), "[a file of the labels]");
  if (points) roles.add_files(*points, "[the points]");
  const Identifiers own = identifiers();
  Warnings all;
  for (const Diagnostic& warning : warnings)
    all.emplace_back(warning.code, own.blotted_words(roles.in(warning.text())));
  return all;
}

std::array<double, 2> DatasetRecipe::range(Varied which) const {
  const std::vector<double>& given = ranges[which];
  return given.empty() ? kVariedKeys[which].usual : std::array{given.front(), given.back()};
}

void DatasetRecipe::validate() const {
  if (subjects.empty()) throw InputError("a training set needs at least one CT");
  if (pixels < 16 || pixels > 4096) throw InputError(fmt::format("size must be from 16 to 4096, and is {}", pixels));
  if (tool_material != "steel" && tool_material != "titanium")
    throw InputError(fmt::format("a tool is of steel or titanium, not of '{}'", tool_material));
  if (tools.empty() && !ranges[kTools].empty() && range(kTools)[1] > 0)
    throw InputError("tool_count needs a tool's mesh");
  for (int i = 0; i < kVariedCount; ++i) {
    const auto [low, high] = range(static_cast<Varied>(i));
    const auto [least, most] = kVariedKeys[i].limits;
    if (ranges[i].size() > 2 || !(least <= low && low <= high && high <= most))
      throw InputError(
          fmt::format("{} takes one number, or two in rising order, from {} to {}", kVariedKeys[i].key, least, most));
  }
  if (range(kPhotons)[0] == 0 && range(kPhotons)[1] > 0) throw InputError("a range of photons must begin above 0");
  if (std::ranges::any_of(range(kTools), [](double count) { return count != std::floor(count); }))
    throw InputError("tool_count takes whole numbers");
}

Json DatasetRecipe::settings() const {
  Json json{{"size", pixels},
            {"seed", seed},
            {"subjects", subjects.size()},
            {"tools", tools.size()},
            {"tool_material", tool_material}};
  for (int i = 0; i < kVariedCount; ++i) json[kVariedKeys[i].key] = range(static_cast<Varied>(i));
  return json;
}

std::vector<DatasetSubject> read_subjects(const Path& table, Warnings& warnings) {
  const std::vector<TableRow> rows = naming(table, [&] { return parse_table(read_text(table), &warnings); });
  if (rows.size() < 2 || !rows[0].find({"volume"}))
    refuse(table, R"(expected a table with a column "volume", and a row for each CT)");
  const TableRow& header = rows[0];
  naming(table, [&] { check_titles(header, {"volume", "segmentation", "points"}); });
  std::vector<DatasetSubject> subjects;
  for (const TableRow& row : std::span(rows).subspan(1)) {
    const auto file = [&](std::string_view column) {
      const std::string name = row.cell_under(header, {column});
      return name.empty() ? std::nullopt : std::optional(Source::named_in(table.parent_path(), name));
    };
    naming(table, [&] { require_titles(header, row); });
    const std::optional<Source> volume = file("volume");
    if (!volume) refuse(table, "line {}: give a volume", row.line);
    subjects.push_back({*volume, file("segmentation"), file("points")});
  }
  return subjects;
}

}  // namespace rayfit

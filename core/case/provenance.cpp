#include "core/case/provenance.h"

#include <algorithm>

#include "core/case/case_file.h"
#include "core/case/case_json.h"
#include "core/case/input_hashes.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

/// A track goes on past a frame that cannot be read.
Hashes hashes_of_readable(const Case& input, Hashes hashes = {}) {
  for (const Source& source : sources_of(input)) {
    try {
      if (!hashes.contains(source.path())) hashes.emplace(source.path(), source.hash());
    } catch (const InputError&) {
      continue;
    }
  }
  return hashes;
}

/// A result is its own record.
std::optional<Path> record_of(const Path& poses) {
  Path beside = Path(poses).replace_extension(".json");
  if (beside == poses || head_contains(beside, "rayfit_track_stamps")) return beside;
  const Path of_folder = poses.parent_path() / "track.json";
  const bool is_of_track = poses.stem() == "poses" || poses.stem() == "poses-smoothed";
  return is_of_track && head_contains(of_folder, "rayfit_track_record") ? std::optional(of_folder) : std::nullopt;
}

}  // namespace

Json provenance_of(const Case& input, const Path& folder, const Hashes& known) {
  Hashes hashes = hashes_of_readable(input, known);
  const std::vector<Source> sources = sources_of(input);
  for (const Source& source : sources) hashes.try_emplace(source.path());
  return {{"case", encode_case(input, folder)}, {"inputs", stored_inputs(sources, hashes)}};
}

std::optional<Case> recorded_case(const Path& record) {
  if (!head_contains(record, "rayfit_")) return std::nullopt;
  const Json json = read_json(record);
  if (!json.contains("case") || !json.contains("inputs")) return std::nullopt;
  return case_of_result(json.contains("rayfit_result") ? opened_result(json, record) : json, record);
}

std::optional<Diagnostic> changes_since(const Case& recorded) {
  return changed_inputs(recorded, hashes_of_readable(recorded));
}

bool poses_hold_for(const Path& poses, std::span<const Source> volumes) {
  const std::optional<Path> record = record_of(poses);
  if (!record) return true;
  std::optional<Case> then = recorded_case(*record);
  // A result that was cut down by hand states no more than another program's file does.
  if (!then) return *record == poses;
  // Neither bears on what was found, and they may name these very poses.
  then->joints.clear();
  for (ObjectEntry& object : then->objects) object.initial.reset();
  const auto was_registered = [&](const Source& volume) {
    return std::ranges::count(then->objects, volume.hash(), [&](const ObjectEntry& object) {
             return then->recorded.value().at(object.volume.path());
           }) > 0;
  };
  return std::ranges::all_of(volumes, was_registered) && !changes_since(*then);
}

}  // namespace rayfit

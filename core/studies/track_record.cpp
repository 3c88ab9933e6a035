#include "core/studies/track_record.h"

#include "core/case/case_file.h"
#include "core/case/case_json.h"
#include "core/studies/track_outputs.h"

namespace rayfit {
namespace {

constexpr const char* kRecordKey = "rayfit_track_record";

Json keys_json(const ObjectDetails& object) {
  Json keys = Json::object();
  for (const auto& [frame, pose] : object.key_frames) keys[std::to_string(frame)] = json_rows(pose.matrix());
  return keys;
}

/// Gives `use` the record, unless it is missing or damaged, or the table has changed since.
template <class Use>
void with_record(const Path& folder, const Use& use) {
  try {
    if (!exists(record_file(folder))) return;
    const Json json = read_json(record_file(folder));
    const JsonValue record(json);
    check_version(record, kRecordKey, 1);
    if (record["poses"].text() == hash_files({folder / "poses.csv"})) use(record);
  } catch (const InputError&) {
    return;
  }
}

}  // namespace

Fingerprints::Fingerprints(const Case& input) {
  std::map<Path, std::string> contents;
  const auto hash_of = [&](const Case& part) {
    return hash_bytes(format_json(encode_case(part, [&](const Source& source) {
      const auto [known, is_new] = contents.try_emplace(source.path());
      if (is_new)
        known->second =
            source.array() != nullptr ? source.hash() : source.path().filename().string() + hash_each(source.files());
      return known->second;
    })));
  };
  Case part = input;
  part.joints.clear();
  part.schema.clear();
  part.trial.frame_rate_hz.reset();
  all = hash_of(part);
  part.trial = {};
  for (ObjectEntry& object : part.objects) object.key_frames.clear();
  settings = hash_of(part);
  part.settings = {};
  for (ObjectEntry& object : part.objects)
    object = {object.name, object.volume, object.options, object.label, object.region, object.threshold};
  data = hash_of(part);
}

std::string Tally::describe() const {
  return fmt::format("{}: {} frames trusted, {} doubtful, {} lost or not reached", object, frames[0], frames[1],
                     frames[2]);
}

void write_track_record(const Path& folder, const Case& input, const LoadedCase& loaded,
                        const Fingerprints& fingerprints, std::span<const Tally> tallies) {
  Json record{{kRecordKey, 1},
              {"objects", Json::array()},
              {"assumptions", loaded.assumptions},
              {"warnings", loaded.warnings},
              {"case", encode_case(input, folder)},
              {"poses", hash_files({folder / "poses.csv"})},
              {"data", fingerprints.data},
              {"settings", fingerprints.settings},
              {"all", fingerprints.all},
              {"key_frames", Json::array()}};
  for (const Tally& tally : tallies)
    record["objects"].push_back({{"name", tally.object},
                                 {"trusted", tally.frames[0]},
                                 {"doubtful", tally.frames[1]},
                                 {"failed", tally.frames[2]}});
  for (const ObjectDetails& object : loaded.objects) record["key_frames"].push_back(keys_json(object));
  write_file(record_file(folder), format_json(record));
}

void add_earlier_track(const Path& folder, const Case& input, const LoadedCase& loaded,
                       const Fingerprints& fingerprints, int frames, Scope& scope) {
  with_record(folder, [&](const JsonValue& record) {
    const std::vector<JsonValue> keys = record["key_frames"].items();
    if (record["data"].text() != fingerprints.data || keys.size() != loaded.objects.size()) return;
    // The very same track is the checkpoint's business.
    if (scope.is_whole(frames) && record["all"].text() == fingerprints.all &&
        record["objects"].items().size() == keys.size())
      return;
    const Track track = read_track(folder / "poses.csv", input, frames);
    for (int index = 0; index < frames; ++index) scope.earlier.push_back(track.frame(index));
    if (record["settings"].text() != fingerprints.settings) return;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      std::set<int>& changed = scope.changed_keys.emplace_back();
      const Json now = keys_json(loaded.objects[i]);
      for (int index = 0; index < frames; ++index) {
        const std::string key = std::to_string(index);
        if (now.value(key, Json()) != (keys[i].find(key) ? keys[i][key].json() : Json())) changed.insert(index);
      }
    }
  });
}

std::optional<std::vector<Tally>> current_tallies(const Path& folder, const Case& input) {
  std::optional<std::vector<Tally>> current;
  with_record(folder, [&](const JsonValue& record) {
    if (record["case"].json() != encode_case(input, folder) || has_newer_input(input, record_file(folder))) return;
    std::vector<Tally> tallies;
    for (const JsonValue& object : record["objects"].items()) {
      const auto count = [&](const char* key) { return object[key].whole(0, std::numeric_limits<int>::max()); };
      tallies.push_back({object["name"].text(), {count("trusted"), count("doubtful"), count("failed")}});
    }
    if (tallies.size() == input.objects.size()) current = tallies;
  });
  return current;
}

}  // namespace rayfit

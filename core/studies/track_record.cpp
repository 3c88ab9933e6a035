#include "core/studies/track_record.h"

#include "core/case/case_file.h"
#include "core/case/case_json.h"
#include "core/studies/track_outputs.h"

namespace rayfit {
namespace {

constexpr const char* kRecordKey = "rayfit_track_record";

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

Fingerprints::Fingerprints(const Case& input, std::span<const Reason> doubts) {
  std::string doubted;
  for (const Reason& doubt : doubts) doubted += doubt.text;
  std::map<Path, std::string> contents;
  const auto hash_of = [&](const Case& part) {
    return hash_bytes(doubted + format_json(encode_case(part, [&](const Source& source) {
                        const auto [known, is_new] = contents.try_emplace(source.path());
                        if (is_new)
                          known->second = source.array() != nullptr
                                              ? source.hash()
                                              : source.path().filename().string() + hash_each(source.files());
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

EarlierTrack::EarlierTrack(const Path& folder, const Case& input, const Fingerprints& fingerprints, int frame_count) {
  with_record(folder, [&](const JsonValue& record) {
    const std::vector<JsonValue> lists = record["stamps"].items();
    if (record["data"].text() != fingerprints.data || lists.size() != input.objects.size()) return;
    for (const JsonValue& list : lists) {
      std::map<int, std::string>& own = stamps.emplace_back(std::map<int, std::string>{{0, ""}});
      for (const JsonValue& change : list.items()) own[change["frame"].whole(0, frame_count)] = change["stamp"].text();
    }
    is_the_same = record["all"].text() == fingerprints.all && record["objects"].items().size() == lists.size();
    const Track track = read_track(folder / "poses.csv", input, frame_count);
    for (int index = 0; index < frame_count; ++index) frames.push_back(track.frame(index));
  });
}

std::string stamp_of(const Fingerprints& fingerprints, const ObjectDetails& object, int frame) {
  const auto key = object.key_frames.find(frame);
  return key == object.key_frames.end() ? fingerprints.settings
                                        : hash_bytes(fingerprints.settings + json_rows(key->second.matrix()).dump());
}

void write_track_record(const Path& folder, const Case& input, const LoadedCase& loaded,
                        const Fingerprints& fingerprints, std::span<const std::map<int, std::string>> stamps,
                        std::span<const Tally> tallies) {
  Json record{{kRecordKey, 1},
              {"objects", Json::array()},
              {"assumptions", loaded.assumptions},
              {"warnings", loaded.warnings},
              {"case", encode_case(input, folder)},
              {"poses", hash_files({folder / "poses.csv"})},
              {"data", fingerprints.data},
              {"all", fingerprints.all},
              {"stamps", Json::array()}};
  for (const Tally& tally : tallies)
    record["objects"].push_back({{"name", tally.object},
                                 {"trusted", tally.frames[0]},
                                 {"doubtful", tally.frames[1]},
                                 {"failed", tally.frames[2]}});
  for (const std::map<int, std::string>& own : stamps) {
    Json& list = record["stamps"].emplace_back(Json::array());
    for (const auto& [frame, stamp] : own) list.push_back({{"frame", frame}, {"stamp", stamp}});
  }
  write_file(record_file(folder), format_json(record));
}

bool has_edited_table(const Path& folder) {
  bool is_as_written = false;
  with_record(folder, [&](const JsonValue&) { is_as_written = true; });
  return exists(record_file(folder)) && !is_as_written;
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

#include "core/workflow/track/track_record.h"

#include "core/case/case_file.h"
#include "core/case/provenance.h"
#include "core/case/upgrade.h"
#include "core/io/formats/pose_table.h"
#include "core/io/limits.h"
#include "core/io/text.h"
#include "core/workflow/track/joint_files.h"
#include "core/workflow/track/track_outputs.h"

namespace rayfit {
namespace {

constexpr const char* kRecordKey = "rayfit_track_record";

/// What `use` makes of the record; none if that is missing or damaged.
template <class Use>
auto from_record(const Path& folder, const Use& use) -> decltype(use(std::declval<JsonValue>())) {
  if (!head_contains(record_file(folder), kRecordKey)) return std::nullopt;
  try {
    Json json = read_json(record_file(folder));
    check_version(JsonValue(json), kRecordKey, 1);
    upgrade_track_record(json);
    return use(JsonValue(json));
  } catch (const InputError& error) {
    if (const Diagnostic fault = diagnostic_of(error); fault.code == Code::later_version)
      throw Refusal(fault.in(record_file(folder)));
    return std::nullopt;
  }
}

TrackHistory history_in(const JsonValue& json) {
  TrackHistory history{json["poses"].text(), json["data"].text(), FrameStamps(json["stamps"])};
  for (const JsonValue& stored : json["runs"].items()) {
    TrackRun& run = history.runs.emplace_back(
        TrackRun{stored["case"].text(),
                 {},
                 {stored["first"].whole(0, limits::kFrames), stored["last"].whole(0, limits::kFrames)},
                 FrameStamps(stored["stamps"])});
    std::ranges::transform(stored["objects"].items(), std::back_inserter(run.objects), &JsonValue::text);
    if (run.stamps.objects() != history.stamps.objects()) stored.refuse("it is of other objects");
  }
  return history;
}

Json history_json(const TrackHistory& history) {
  Json json{{"poses", history.table_hash},
            {"data", history.data},
            {"stamps", history.stamps.json()},
            {"runs", Json::array()}};
  for (const TrackRun& run : history.runs)
    json["runs"].push_back({{"case", run.case_hash},
                            {"objects", run.objects},
                            {"first", run.range.first},
                            {"last", run.range.last},
                            {"stamps", run.stamps.json()}});
  return json;
}

/// `kinematics` may have measured other joints in the folder since it was tracked.
bool has_curves_of(const Path& folder, const Case& input) {
  const auto joints_of = [&](const Case& own) { return encode_case({.joints = own.joints}, folder); };
  try {
    const std::optional<Case> measured =
        input.joints.empty() ? std::nullopt : recorded_case(curves_record_file(folder));
    return !measured || (joints_of(*measured) == joints_of(input) &&
                         !changes_since({.joints = measured->joints, .recorded = measured->recorded}));
  } catch (const InputError&) {
    return false;
  }
}

std::optional<std::vector<Tally>> tallies_in(const Path& folder, const FrameRange& range) {
  std::vector<Tally> tallies;
  const auto count = [&](int frame, const std::string& name, Verdict verdict) {
    if (!range.contains(frame)) return;
    auto tally = std::ranges::find(tallies, name, &Tally::object);
    if (tally == tallies.end()) tally = tallies.insert(tally, {name});
    ++tally->frames[static_cast<int>(verdict)];
  };
  for (const PoseRow& row : parse_pose_table(read_text(table_file(folder))))
    count(row.frame, row.object, row.point.verdict);
  try {
    for (const JointRow& row : read_joint_verdicts(folder))
      count(row.frame, fmt::format("joint '{}'", row.joint), row.verdict);
  } catch (const InputError&) {
    return std::nullopt;
  }
  return tallies.empty() ? std::nullopt : std::optional(tallies);
}

}  // namespace

Fingerprints::Fingerprints(const Case& input, std::span<const Reason> doubts) {
  const std::string doubted = doubts.empty() ? "" : "doubted";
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
  part.joints = priors_of(input);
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

std::vector<Tally> tallies_of(const Track& track, const Scene& scene, const Scope& scope) {
  std::vector<Tally> all;
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    if (!scope.contains(i, scope.range.first)) continue;
    Tally& tally = all.emplace_back(Tally{scene.objects[i].name});
    for (int index = scope.range.first; index < track.frames && scope.range.contains(index); ++index)
      ++tally.frames[static_cast<int>(track.frame(index)[i].verdict)];
  }
  return all;
}

FrameStamps::FrameStamps(std::size_t objects, int frames, const std::function<std::string(std::size_t, int)>& stamp)
    : changes_(objects) {
  for (std::size_t i = 0; i < objects; ++i) {
    for (int frame = 0; frame < frames; ++frame) {
      std::string here = stamp(i, frame);
      if (frame == 0 || changes_[i].rbegin()->second != here) changes_[i][frame] = std::move(here);
    }
  }
}

FrameStamps::FrameStamps(const JsonValue& stored) {
  for (const JsonValue& list : stored.items()) {
    std::map<int, std::string>& own = changes_.emplace_back(std::map<int, std::string>{{0, ""}});
    for (const JsonValue& change : list.items())
      own[change["frame"].whole(0, limits::kFrames)] = change["stamp"].text();
  }
}

Json FrameStamps::json() const {
  Json lists = Json::array();
  for (const std::map<int, std::string>& own : changes_) {
    Json& list = lists.emplace_back(Json::array());
    for (const auto& [frame, stamp] : own) list.push_back({{"frame", frame}, {"stamp", stamp}});
  }
  return lists;
}

FrameStamps stamps_asked_for(const Fingerprints& fingerprints, const LoadedCase& loaded, int frames) {
  return {loaded.objects.size(), frames, [&](std::size_t object, int frame) {
            const std::map<int, Rigid>& keys = loaded.objects[object].key_frames;
            return keys.contains(frame) ? hash_bytes(fingerprints.settings + json_rows(keys.at(frame).matrix()).dump())
                                        : fingerprints.settings;
          }};
}

bool TrackRun::covers(const TrackRun& other) const {
  return range.contains(other.range.first) && range.contains(other.range.last) &&
         std::ranges::all_of(other.objects,
                             [&](const std::string& name) { return std::ranges::count(objects, name) > 0; });
}

std::string hash_of_case(const Case& input, const Path& folder) { return hash_bytes(format_case(input, folder)); }

std::optional<TrackHistory> read_history(const Path& folder) {
  return from_record(folder, [&](const JsonValue& record) -> std::optional<TrackHistory> {
    const std::string hash = hash_files({table_file(folder)});
    for (const std::optional<JsonValue>& json : {std::optional(record), record.find("before")}) {
      if (json && (*json)["poses"].text() == hash) return history_in(*json);
    }
    return std::nullopt;
  });
}

std::optional<std::string> recorded_data(const Path& folder) {
  return from_record(folder, [](const JsonValue& record) { return std::optional(record["data"].text()); });
}

bool has_changed_data(const Path& folder) {
  const auto has_changed = [&](const JsonValue& record) {
    const Case input = decode_case(record["case"].json(), record_file(folder));
    const auto is_there = [](const Source& source) { return exists(source.path()); };
    if (!std::ranges::all_of(sources_of(input), is_there)) return std::optional(false);
    return std::optional(!has_curves_of(folder, input) || (has_newer_input(input, record_file(folder)) &&
                                                           Fingerprints(input).data != record["data"].text()));
  };
  return from_record(folder, has_changed).value_or(false);
}

std::string format_track_record(const Case& input, const LoadedCase& loaded, const Json& provenance,
                                std::span<const Tally> tallies, const std::optional<TrackHistory>& history,
                                const std::optional<TrackHistory>& before) {
  Json record{
      {kRecordKey, 1}, {"objects", Json::array()}, {"assumptions", loaded.assumptions}, {"warnings", loaded.warnings}};
  record.update(provenance);
  for (const Tally& tally : tallies)
    record["objects"].push_back({{"name", tally.object},
                                 {"trusted", tally.frames[0]},
                                 {"doubtful", tally.frames[1]},
                                 {"failed", tally.frames[2]}});
  record.update(history ? history_json(*history)
                        : Json{{"data", Fingerprints(input, loaded.doubts).data}, {"runs", Json::array()}});
  if (history && before && before->table_hash != history->table_hash) record["before"] = history_json(*before);
  return format_json(record);
}

std::optional<std::vector<Tally>> current_tallies(const Path& folder, const Case& input) {
  const std::optional<TrackHistory> history = read_history(folder);
  if (!history || has_newer_input(input, record_file(folder)) || !has_curves_of(folder, input)) return std::nullopt;
  const std::string own = hash_of_case(input, folder);
  for (const TrackRun& run : history->runs) {
    if (run.case_hash == own && run.objects.size() == input.objects.size()) return tallies_in(folder, run.range);
  }
  return std::nullopt;
}

std::optional<std::vector<Tally>> stored_tallies(const Path& folder) {
  return read_history(folder) ? tallies_in(folder, {}) : std::nullopt;
}

}  // namespace rayfit

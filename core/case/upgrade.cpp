#include "core/case/upgrade.h"

#include <algorithm>
#include <set>

#include "core/case/case_file.h"
#include "core/case/settings_json.h"
#include "core/io/limits.h"
#include "core/io/pixels/tiff.h"
#include "core/io/text.h"
#include "core/io/xray_file.h"
#include "core/platform/open_file.h"

namespace rayfit {
namespace {

bool is_of_first_release(const Json& result) { return result.value("version", Json()) == "0.1.0"; }

// NOLINTNEXTLINE(misc-no-recursion): the depth of a document is limited
void collect_names(const Json& json, const std::string& key, std::vector<std::string>& names) {
  static const std::set<std::string> path_keys{"volume", "views",       "image", "frames",
                                               "mask",   "calibration", "file",  "plan"};
  if (json.is_string() && path_keys.contains(key)) names.push_back(json);
  if (!json.is_structured()) return;
  for (auto item = json.begin(); item != json.end(); ++item)
    collect_names(*item, json.is_array() ? key : item.key(), names);
}

/// A later setting stands among them only when it is used.
Json spelled_out(const Settings& settings) {
  const Json all = settings_json(settings);
  Json json = chosen_settings_json(settings);
  for (const char* key : {"search", "metric", "optimizer", "tissue", "freedom", "keep_couch", "refine_cameras",
                          "camera_shift_mm", "camera_rotation_degrees", "seed"})
    json[key] = all[key];
  return json;
}

Settings in_first_spelling(Settings settings) {
  if (settings.optimizer == Optimizer::automatic) settings.optimizer = Optimizer::bobyqa;
  return settings;
}

/// A case's files and folders, as and in the order in which release 0.1 hashed them.
std::vector<Source> first_sources(const Json& document, const Path& folder) {
  std::vector<std::string> names;
  collect_names(document, "", names);
  std::vector<Source> sources;
  std::set<Path> seen;
  for (const std::string& name : names) {
    if (Source source = Source::named_in(folder, name); seen.insert(source.path()).second)
      sources.push_back(source.listed_for(Listing::everything));
  }
  return sources;
}

/// A folder's hash was of all its files. If that still holds, so does today's hash of those that are read.
Json upgraded_inputs(const JsonValue& result, const Path& file) {
  const std::vector<Source> then = first_sources(result["case"].json(), file.parent_path());
  const std::vector<JsonValue> stored = result["inputs"].items();
  Json inputs = Json::array();
  for (const Source& source : sources_of(decode_case(result["case"].json(), file))) {
    const std::size_t index = std::ranges::find(then, source.path(), &Source::path) - then.begin();
    if (index >= std::min(then.size(), stored.size())) continue;
    Json& input = inputs.emplace_back(stored[index].json());
    if (source.is_folder() && then[index].hash() == stored[index]["xxh128"].text()) input["xxh128"] = source.hash();
  }
  return inputs;
}

/// Release 0.1 gave its reasons no codes, and its rays only the pose's interval.
void upgrade_object(Json& object, std::size_t views) {
  const JsonValue json(object);
  const std::vector<std::string> codes(json["reasons"].items().size(),
                                       json["verdict"].text() == "trusted" ? "checks-passed" : "weak-match");
  object["reason_codes"] = codes;
  if (!json.find("uncertainty")) return;
  Mat4 form = Mat4::Zero();
  form(3, 3) = std::pow(json["uncertainty"]["across_first_beam_mm"].number() / 2, 2);
  object["ray_variance"] = std::vector<Json>(views, json_rows(form));
}

std::string first_fingerprint(const Case& input) {
  const Json written = parse_json(input.as_written);
  std::vector<Path> files;
  for (const Source& source : first_sources(written, input.folder()))
    std::ranges::copy(source.files(), std::back_inserter(files));
  nlohmann::json sorted = written;
  sorted.erase("joints");
  sorted["settings"] = spelled_out(in_first_spelling(input.settings));
  return hash_bytes(sorted.dump() + hash_each(files));
}

/// Each object gains no reasons, and no residual in any view.
std::string upgraded_steps(std::string_view bytes, std::size_t objects, std::size_t views) {
  constexpr std::size_t kObjectBytes = 18 * sizeof(double);
  constexpr std::size_t kChecksumBytes = 32;
  std::vector<double> added(1 + views, -1);
  added[0] = 0;
  std::string steps;
  for (const std::size_t size = objects * kObjectBytes; bytes.size() >= size + kChecksumBytes;
       bytes.remove_prefix(size + kChecksumBytes)) {
    if (hash_bytes(bytes.substr(0, size)) != bytes.substr(size, kChecksumBytes)) break;
    std::string step;
    for (std::size_t i = 0; i < objects; ++i)
      step.append(bytes.substr(i * kObjectBytes, kObjectBytes))
          .append(reinterpret_cast<const char*>(added.data()), added.size() * sizeof(double));
    steps += step + hash_bytes(step);
  }
  return steps;
}

/// DRRs bore no mark, so they are known by their layout.
bool is_unrecorded_drr(const Path& file) {
  using namespace std::string_view_literals;
  if (file.extension() == ".mha") return head_contains(file, "CompressedData = False\nDimSize");
  if (file.extension() == ".tif") return head_contains(file, "II*") && TiffFile(file).is_plain_floats();
  constexpr std::string_view kLinearGamma = "gAMA\x00\x01\x86\xA0"sv;
  if (!head_contains(file, kLinearGamma)) return false;
  const float highest = std::ranges::max(XrayFile(file).read_stored(0).pixels);
  return highest == 0 || highest == 65535;
}

/// Of the files that have room for no mark, another one speaks for each.
bool is_unrecorded_track_file(const Path& file) {
  const std::string name = file.filename().string();
  const Path folder = file.parent_path().filename() == "bones" && !name.starts_with("poses") && name != "plot.svg"
                          ? file.parent_path().parent_path()
                          : file.parent_path();
  if (name == "checkpoint.bin" || name == "track.json") return head_contains(file, "rayfit_track");
  if (name.starts_with("poses-smoothed.")) return head_contains(folder / "poses-smoothed.csv", "rayfit_poses");
  if (name == "poses.csv") return head_contains(file, "rayfit_poses");
  if (file.extension() == ".csv" || file.extension() == ".mot") return head_contains(file, "rayfit_joints");
  const bool had_this_name =
      name == "poses.tra" || name == "plot.svg" || file.extension() == ".mp4" || folder != file.parent_path();
  return had_this_name && (head_contains(folder / "poses.csv", "rayfit_poses") ||
                           head_contains(folder / "checkpoint.bin", "rayfit_track"));
}

bool is_unrecorded_batch_file(const Path& file) {
  const std::string name = file.filename().string();
  if (name == "summary.csv") return head_contains(file, "rayfit_summary");
  if (name == "index.html") return head_contains(file, "<title>Batch summary");
  if (name.ends_with(".report.html"))
    return head_contains(file, "<title>Registration report") || head_contains(file, "<title>Set-up verification");
  return head_contains(file, "rayfit_result") || head_contains(file, "rayfit_error");
}

}  // namespace

void upgrade_result(Json& result, const Path& file) {
  if (!is_of_first_release(result)) return;
  const JsonValue root(result);
  const std::size_t views = root["case"]["views"].items().size();
  result["inputs"] = upgraded_inputs(root, file);
  for (std::size_t i = 0; i < root["objects"].items().size(); ++i) upgrade_object(result["objects"][i], views);
}

Settings as_spelled_in(const Json& result, Settings settings) {
  return is_of_first_release(result) ? in_first_spelling(settings) : settings;
}

void upgrade_track_record(Json& record) {
  if (record.contains("runs")) return;
  // Release 0.2 knew only the last run, whose objects are those that it counted.
  const JsonValue root(record);
  const std::optional<JsonValue> trial = root["case"].find("trial");
  const int first = trial && trial->find("first") ? (*trial)["first"].whole(0, limits::kFrames) : 0;
  Json run{{"case", hash_bytes(format_json(root["case"].json()))},
           {"objects", Json::array()},
           {"first", first},
           {"stamps", root["stamps"].json()}};
  for (const JsonValue& object : root["objects"].items()) {
    const auto count = [&](const char* key) { return object[key].whole(0, limits::kFrames); };
    run["objects"].push_back(object["name"].text());
    run["last"] = first + count("trusted") + count("doubtful") + count("failed") - 1;
  }
  record["runs"] = Json::array({run});
}

std::string upgraded_checkpoint(const Case& input, const Path& folder) {
  constexpr std::string_view kVersion1 = "rayfit_track 1 ";
  if (input.as_written.empty()) return "";
  std::string header;
  for (const Path& file : list_files(folder.empty() ? "." : folder)) {
    if (!file.filename().string().starts_with("checkpoint.") || !head_contains(file, kVersion1)) continue;
    if (header.empty()) header = fmt::format("{}{}\n", kVersion1, first_fingerprint(input));
    if (read_head(file, header.size()) == header)
      return upgraded_steps(read_head(file, require_file(file)).substr(header.size()), input.objects.size(),
                            input.views.size());
  }
  return "";
}

bool unstamped_table_holds(const Path& table, const Case& input) {
  // Only release 0.1 saved none, and its columns ended here. It holds if no file has been written or put in place
  // since.
  const auto is_newer = [saved = platform::changed_at(table)](const Path& file) {
    return platform::changed_at(file) > saved;
  };
  return head_contains(table, ",rayfit_poses\n") && std::ranges::none_of(input_files(input), is_newer);
}

bool written_without_record(std::string_view command, const Path& file) {
  const Path folder = file.parent_path();
  if (command == "batch" || command == "register") return is_unrecorded_batch_file(file);
  if (command == "track") return is_unrecorded_track_file(file);
  if (command == "drr") return is_unrecorded_drr(file);
  if (command == "evaluate")
    return head_contains(folder / "trials.csv", "rayfit_trials") &&
           (file.filename() != "summary.csv" || head_contains(file, "rayfit_capture"));
  // A simulation's frames lie one folder further down.
  const Path top = file.filename().string().starts_with("frame") ? folder.parent_path() : folder;
  return command == "simulate" && head_contains(top / "truth.csv", "rayfit_poses") &&
         (file.filename() != "case.json" || head_contains(file, "\"truth\""));
}

}  // namespace rayfit

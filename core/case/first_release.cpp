#include "core/case/first_release.h"

#include <set>

#include "core/case/settings_json.h"

namespace rayfit::first_release {
namespace {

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

}  // namespace

Settings spelling_of(Settings settings) {
  if (settings.optimizer == Optimizer::automatic) settings.optimizer = Optimizer::bobyqa;
  return settings;
}

std::vector<Source> sources_in(const Json& document, const Path& folder) {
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

std::string fingerprint_of(const Case& input) {
  if (input.as_written.empty()) return "";
  const Json written = parse_json(input.as_written);
  std::vector<Path> files;
  for (const Source& source : sources_in(written, input.folder()))
    std::ranges::copy(source.files(), std::back_inserter(files));
  nlohmann::json sorted = written;
  sorted.erase("joints");
  sorted["settings"] = spelled_out(spelling_of(input.settings));
  return hash_bytes(sorted.dump() + hash_each(files));
}

}  // namespace rayfit::first_release

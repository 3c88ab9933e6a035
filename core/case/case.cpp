#include "core/case/case.h"

#include <algorithm>
#include <functional>
#include <set>

#include "core/case/settings_json.h"
#include "core/io/formats/autoscoper.h"
#include "core/io/limits.h"
#include "core/io/pixels/format.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

void check_version(const JsonValue& root, const char* key, int newest) {
  if (const int version = root[key].whole(1, 1'000'000); version > newest) {
    root[key].refuse(fmt::format("version {} needs a newer rayfit; this one reads up to {}", version, newest));
  }
}

std::vector<JsonValue> checked_list(const JsonValue& list, int most) {
  std::vector<JsonValue> items = list.items();
  if (items.empty() || std::ssize(items) > most)
    list.refuse(fmt::format("expected from 1 to {} of them, not {}", most, items.size()));
  std::set<std::string> names;
  for (const JsonValue& item : items) {
    const std::optional<JsonValue> name = item.find("name");
    if (name && (name->text().empty() || !names.insert(name->text()).second))
      name->refuse("a name must not be empty or stand twice");
  }
  return items;
}

void check_view(const JsonValue& view) {
  view.allow_keys({"name", "image", "frame", "frames", "size", "projection", "calibration", "pixel_spacing_mm",
                   "intensity", "log", "mask", "source_to_object_mm"});
  if (view.find("image") && view.find("frames")) view.refuse(R"(give "image" or "frames", not both)");
  if (!view.find("image") && !view.find("frames") && !view.find("size"))
    view.refuse(R"(the view needs an "image", "frames" or a "size")");
  if (view.find("projection") && view.find("calibration"))
    view.refuse(R"(give a "projection" or a "calibration", not both)");
}

void check_document(const JsonValue& root) {
  if (!root.find("rayfit_case")) root.refuse(R"(this is not a case file: the key "rayfit_case" is missing)");
  check_version(root, "rayfit_case", kCaseVersion);
  root.allow_keys({"$schema", "rayfit_case", "objects", "views", "settings", "radiotherapy", "joints"});
  for (const JsonValue& object : checked_list(root["objects"], limits::kObjects)) {
    object.allow_keys({"name", "volume", "initial", "spacing_mm", "units", "series", "label", "region", "threshold",
                       "flip", "landmarks", "key_frames", "truth"});
    static_cast<void>(object["volume"].text());
  }
  for (const JsonValue& view : checked_list(root["views"], limits::kViews)) check_view(view);
}

/// Calls `visit` for each text in the document that names a file or folder.
// NOLINTNEXTLINE(misc-no-recursion): the depth of a document is limited
void for_each_path(Json& json, const std::string& key, const std::function<void(Json&)>& visit) {
  static const std::set<std::string> path_keys{"volume", "views",       "image", "frames",
                                               "mask",   "calibration", "file",  "plan"};
  if (json.is_string() && path_keys.contains(key)) visit(json);
  if (!json.is_structured()) return;
  for (auto item = json.begin(); item != json.end(); ++item)
    for_each_path(*item, json.is_array() ? key : item.key(), visit);
}

std::vector<std::string> names_in(const JsonValue& list,
                                  const std::function<std::string(const JsonValue&, std::size_t)>& unnamed) {
  const std::vector<JsonValue> items = list.items();
  std::vector<std::string> names(items.size());
  std::ranges::transform(items, names.begin(),
                         [](const JsonValue& item) { return item.find("name") ? item["name"].text() : ""; });
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (!names[i].empty()) continue;
    std::string name = unnamed(items[i], i);
    while (std::ranges::count(names, name) > 0) name += fmt::format("-{}", i);
    names[i] = name;
  }
  return names;
}

}  // namespace

Case::Case(Json document, Path file) : document_(std::move(document)), file_(std::move(file)) {
  naming(file_, [&] {
    check_document(root());
    if (const std::optional<JsonValue> settings = root().find("settings")) settings_ = parse_settings(*settings);
  });
}

Case Case::read(const Path& file) {
  return naming(file, [&]() -> Case {
    if (extension_of(file) == ".cfg") return {parse_autoscoper_trial(read_text(file)), file};
    Json json = read_json(file);
    if (!JsonValue(json).find("rayfit_result")) return {std::move(json), file};
    check_version(JsonValue(json), "rayfit_result", kResultVersion);
    return {JsonValue(json)["case"].json(), file};
  });
}

std::optional<int> Case::frame() const {
  const std::optional<JsonValue> frame = root()["views"].items()[0].find("frame");
  return frame ? std::optional(frame->whole(0, limits::kFrames)) : std::nullopt;
}

Case Case::with_settings(const Json& settings) const {
  if (settings.empty()) return *this;
  Json document = document_;
  document["settings"].merge_patch(settings);
  return {std::move(document), file_};
}

Json Case::document_in(const Path& other_folder) const {
  Json document = document_;
  const Path base = std::filesystem::weakly_canonical(std::filesystem::absolute(other_folder / "."));
  for_each_path(document, "", [&](Json& name) {
    const Path path = JsonValue(name).path(folder());
    if (Path(name.get<std::string>()).is_absolute()) return;
    // Only the folder is resolved: a link's own name, and so its extension, must stay.
    const Path whole = std::filesystem::absolute(path);
    name =
        (std::filesystem::weakly_canonical(whole.parent_path()) / whole.filename()).lexically_proximate(base).string();
  });
  return document;
}

std::vector<Path> Case::named_paths() const {
  Json document = document_;
  std::vector<Path> paths;
  std::set<Path> seen;
  naming(file_, [&] {
    for_each_path(document, "", [&](Json& name) {
      if (const Path path = JsonValue(name).path(folder()); seen.insert(path).second) paths.push_back(path);
    });
  });
  return paths;
}

std::vector<Path> Case::input_files() const {
  std::vector<Path> files{file_};
  for (const Path& path : named_paths()) std::ranges::copy(files_behind(path), std::back_inserter(files));
  return files;
}

bool has_newer_input(const Case& input, const Path& output) {
  std::error_code error;
  const auto written = last_write_time(output, error);
  return std::ranges::any_of(input.input_files(),
                             [&](const Path& file) { return last_write_time(file, error) > written || error; });
}

std::vector<std::string> Case::object_names() const {
  return names_in(root()["objects"], [&](const JsonValue& object, std::size_t index) {
    // A folder of slices is often named after the patient.
    const Path path = object["volume"].path(folder());
    const std::string name = path.filename().string();
    std::error_code error;
    return is_directory(path, error) ? fmt::format("object{}", index)
                                     : name.substr(0, name.size() - extension_of(path).size());
  });
}

std::vector<std::string> Case::view_names() const {
  return names_in(root()["views"], [](const JsonValue&, std::size_t index) { return fmt::format("view{}", index); });
}

}  // namespace rayfit

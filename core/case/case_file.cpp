#include "core/case/case_file.h"

#include <algorithm>
#include <deque>
#include <set>

#include "core/case/case_json.h"
#include "core/case/upgrade.h"
#include "core/io/formats/autoscoper.h"
#include "core/io/text.h"
#include "core/platform/open_file.h"

namespace rayfit {
namespace {

/// Autoscoper reads only the TIFFs in a camera's folder, so where it holds other images they are named one by one.
Case read_trial(const Path& file) {
  Json trial = parse_autoscoper_trial(read_text(file));
  for (Json& view : trial["views"]) {
    const std::string folder = view["frames"];
    const Source source = Source::named_in(file.parent_path(), folder).listed_for(Listing::frames);
    const std::vector<Path> images = source.is_folder() ? source.files() : std::vector<Path>{};
    Json tiffs = Json::array();
    for (const Path& image : images) {
      if (extension_of(image).starts_with(".tif"))
        tiffs.push_back(folder + '/' + name_as_text(image.filename().string()));
    }
    if (!tiffs.empty() && tiffs.size() < images.size()) view["frames"] = tiffs;
  }
  return decode_case(trial, file);
}

}  // namespace

Case read_case(const Path& file) {
  return naming(file, [&] {
    if (extension_of(file) == ".cfg") return read_trial(file);
    const Json json = read_json(file);
    if (!JsonValue(json).find("rayfit_result")) return decode_case(json, file);
    return case_of_result(opened_result(json, file), file);
  });
}

Json opened_result(Json document, const Path& file) {
  naming(file, [&] {
    const JsonValue root(document);
    if (!root.find("rayfit_result")) root.refuse({Code::not_a_result, "this is not a result file"});
    check_version(root, "rayfit_result", kResultVersion);
    upgrade_result(document, file);
  });
  return document;
}

Case case_of_result(const Json& result, const Path& file) {
  return naming(file, [&] {
    const JsonValue root(result);
    Case input = decode_case(root["case"].json(), file);
    // Sources of one name are stored in their order.
    std::map<std::string, std::deque<std::string>> by_name;
    for (const JsonValue& stored : root["inputs"].items())
      by_name[stored["name"].text()].push_back(stored["xxh128"].text());
    Hashes& recorded = input.recorded.emplace();
    for (const Source& source : sources_of(input)) {
      std::deque<std::string>& hashes = by_name[name_as_text(source.path().filename().string())];
      recorded[source.path()] = hashes.empty() ? "" : hashes.front();
      if (!hashes.empty()) hashes.pop_front();
    }
    return input;
  });
}

std::string format_case(const Case& input, const Path& folder) { return format_json(encode_case(input, folder)); }

std::vector<Source> sources_of(const Case& input) {
  // By way of the encoder, so that no source can be saved with a case and yet escape being hashed and protected.
  std::vector<Source> sources;
  std::set<Path> seen;
  encode_case(input, [&](const Source& source) {
    if (seen.insert(source.path()).second) sources.push_back(source);
    return std::string();
  });
  return sources;
}

std::vector<Path> input_files(const Case& input) {
  std::vector<Path> files{input.file};
  for (const Source& source : sources_of(input)) std::ranges::copy(source.files(), std::back_inserter(files));
  return files;
}

bool has_newer_input(const Case& input, const Path& output) {
  std::error_code error;
  const auto written = last_write_time(output, error);
  const std::int64_t placed = platform::changed_at(output);
  const auto is_rerouted = [&](const Source& source) {
    for (Path part = source.path(); part.has_relative_path(); part = part.parent_path()) {
      // A folder that holds the output too has taken that along.
      if (platform::moved_at(part) > placed && relative(output, part, error).string().starts_with("..")) return true;
    }
    return false;
  };
  return std::ranges::any_of(sources_of(input), is_rerouted) ||
         std::ranges::any_of(input_files(input), [&](const Path& file) {
           // A file that was copied or moved into place may keep an old time of writing.
           return last_write_time(file, error) > written || error || platform::changed_at(file) > placed;
         });
}

}  // namespace rayfit

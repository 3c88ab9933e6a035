#include "core/workflow/batch/batch_folder.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/case/case_file.h"
#include "core/case/upgrade.h"
#include "core/io/formats/html.h"
#include "core/io/formats/pdf.h"
#include "core/io/formats/pose_table.h"
#include "core/io/output.h"
#include "core/io/table.h"
#include "core/results/xray_labels.h"
#include "core/workflow/batch/couch_summary.h"
#include "core/workflow/export_job.h"
#include "core/workflow/track/track_outputs.h"
#include "core/workflow/track/track_record.h"

namespace rayfit {
namespace {

constexpr std::string_view kErrorJob = "error";

/// None if the file is missing or damaged.
std::optional<Json> read_if_whole(const Path& file, Json (*read)(const Path&)) {
  try {
    return std::filesystem::exists(file) ? std::optional(read(file)) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

CaseStatus status_of_track(const std::string& name, const std::vector<Tally>& tallies) {
  std::vector<std::string> lines;
  for (const Tally& tally : tallies) lines.push_back(tally.describe());
  return {.name = name,
          .status = name_of(std::ranges::max(tallies, {}, &Tally::worst).worst()),
          .message = fmt::format("{}", fmt::join(lines, "; ")),
          .is_track = true};
}

void withdraw_trust(CaseStatus& item, const std::string& reason) {
  if (item.status == "trusted") item.status = "doubtful";
  item.message = reason;
  for (Json& object : item.objects) {
    if (object["verdict"] == "trusted") object["verdict"] = "doubtful";
    object["reason"] = reason;
    object.erase("couch_correction");
  }
}

/// The order of the index: first what a person must look at.
std::ptrdiff_t urgency(const CaseStatus& item) {
  constexpr std::array<std::string_view, 5> kOrder{"doubtful", "failed", "error", "pending", "trusted"};
  return std::ranges::find(kOrder, item.status) - kOrder.begin() - (is_out_of_tolerance(item) ? 1 : 0);
}

std::string summary_table(const std::vector<CaseStatus>& cases) {
  std::string table =
      fmt::format("case,object,verdict,{},score,seconds,reason,rayfit_summary,{}\n", matrix_columns(), couch_columns());
  for (const CaseStatus& item : cases) {
    if (item.objects.empty())
      table += fmt::format("{},,{},{},,,{},1,{}\n", csv_text(item.name), item.status, matrix_cells(std::nullopt),
                           csv_text(item.message), couch_cells({{"verdict", item.status}}));
    for (const JsonValue& object : JsonValue(item.objects).items()) {
      table += fmt::format("{},{},{},{},{:.4f},{:.3f},{},1,{}\n", csv_text(item.name), csv_text(object["name"].text()),
                           object["verdict"].text(), matrix_cells(object["world_from_volume"].rigid()),
                           object["score"].number(), item.seconds, csv_text(object["reason"].text()),
                           couch_cells(object.json()));
    }
  }
  return table;
}

std::string link_to(const std::string& file, const char* text) {
  std::string address;
  for (const unsigned char c : file)
    address += std::isalnum(c) != 0 || c == '.' || c == '-' || c == '/' ? std::string(1, static_cast<char>(c))
                                                                        : fmt::format("%{:02X}", c);
  return fmt::format("<a href=\"{}\">{}</a> ", address, text);
}

std::string index_page(std::vector<CaseStatus> cases, const Path& folder) {
  const std::string trends = couch_trends(cases);
  std::ranges::stable_sort(cases, {}, urgency);
  std::string body = fmt::format("<p>{} of {} cases are trusted.</p>\n{}<table>",
                                 std::ranges::count(cases, "trusted", &CaseStatus::status), cases.size(), trends);
  body += html_row({"Case", "Status", "Why", "Files"}, true);
  for (const CaseStatus& item : cases) {
    std::string links = item.is_track ? link_to(item.name + ".track/plot.svg", "plot") +
                                            link_to(item.name + ".track/poses.csv", "poses")
                        : item.objects.empty() ? ""
                                               : link_to(item.name + ".result.json", "result");
    if (!item.objects.empty() && std::filesystem::exists(folder / (item.name + ".report.html")))
      links += link_to(item.name + ".report.html", "report");
    body += html_row({escape_markup(item.name),
                      html_badge(item.status) +
                          (is_out_of_tolerance(item) ? "<br><span class=\"bad\">outside tolerance</span>" : ""),
                      escape_markup(item.message), links});
  }
  return html_page("Batch summary", body + "</table>" + (trends.empty() ? "" : couch_signatures(cases)));
}

}  // namespace

CaseStatus status_of_result(const std::string& name, const Json& result) {
  const JsonValue root(result);
  CaseStatus item{.name = name, .seconds = root["seconds"]["registration"].number()};
  std::optional<Verdict> worst;
  for (const JsonValue& object : root["objects"].items()) {
    const std::vector<JsonValue> reasons = object["reasons"].items();
    const std::string reason = reasons.empty() ? "" : reasons[0].text();
    const auto verdict = object["verdict"].choice<Verdict>();
    if (!worst || verdict > *worst) item.message = reason;
    worst = std::max(worst.value_or(verdict), verdict);
    for (const JsonValue& screw : object.items_if_any("screws")) {
      if (worst != Verdict::trusted || screw["verdict"].choice<Verdict>() == Verdict::trusted) continue;
      worst = Verdict::doubtful;
      item.message = fmt::format("Screw '{}': {}", screw["name"].text(), screw["reasons"].items().at(0).text());
    }
    // The summary holds the pose alone.
    const bool is_left =
        verdict == Verdict::trusted && std::ranges::count(object.items_if_any("reason_codes"),
                                                          name_of(ReasonCode::points_follow), &JsonValue::text) > 0;
    item.objects.push_back({{"name", object["name"].text()},
                            {"verdict", name_of(is_left ? Verdict::doubtful : verdict)},
                            {"score", object["score"].number()},
                            {"reason", reason},
                            {"world_from_volume", json_rows(object["world_from_volume"].rigid().matrix())}});
    if (const auto couch = object.find("couch_correction")) item.objects.back()["couch_correction"] = couch->json();
  }
  for (const JsonValue& joint : root.items_if_any("joints")) {
    if (worst != Verdict::trusted || joint["verdict"].choice<Verdict>() == Verdict::trusted) continue;
    worst = Verdict::doubtful;
    item.message = fmt::format("Joint '{}' is not trusted.", joint["name"].text());
    if (const auto reason = joint.find("reason"); reason && !reason->text().empty())
      item.message += ' ' + reason->text();
  }
  item.status = name_of(worst.value_or(Verdict::failed));
  return item;
}

/// A case's files are those of `rayfit register`, which may therefore redo one of them.
Outputs BatchFolder::outputs() { return Outputs("register", {}, written_without_record); }

void BatchFolder::claim(std::span<const BatchCase> cases) const {
  std::set<Path> inputs;
  std::vector<Path> files;
  for (const BatchCase& item : cases) {
    files.insert(files.end(), {result_file(item), report_file(item), error_file(item), outdated_file(item)});
    inputs.insert(item.source);
    if (!item.input) continue;
    inputs.insert(item.input->file);
    for (const Source& source : sources_of(*item.input)) inputs.insert(source.path());
  }
  const std::vector<Path> read(inputs.begin(), inputs.end());
  std::vector<Path> summaries{folder_ / "summary.csv", folder_ / "index.html"};
  if (writes_pdf_) require_page_writer(summaries.emplace_back(folder_ / "index.pdf"));
  Outputs("batch", read, written_without_record).claim_in(folder_, summaries);
  Outputs("register", read, written_without_record).claim_in(folder_, files);
}

std::optional<Json> BatchFolder::current_result(const BatchCase& item) const {
  std::optional<Json> result = item.input ? read_if_whole(result_file(item), read_result) : std::nullopt;
  try {
    if (!result || JsonValue(*result)["cancelled"].flag()) return std::nullopt;
    status_of_result(item.name, *result);
    Case wanted = *item.input;
    wanted.settings = as_spelled_in(*result, wanted.settings);
    // Written again, so that the order of keys and the spelling of defaults mean nothing.
    const Json stored = encode_case(decode_case((*result)["case"], result_file(item)), folder_);
    return stored == encode_case(wanted, folder_) ? result : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool BatchFolder::has_same_inputs(const BatchCase& item, const Json& result, InputHashes& hashes) const {
  try {
    const Case stored = case_of_result(result, result_file(item));
    return !changed_inputs(stored, hashes.of(stored));
  } catch (const InputError&) {
    return false;
  }
}

std::optional<CaseStatus> BatchFolder::stored_error(const BatchCase& item) const {
  const std::optional<Json> error = read_if_whole(error_file(item), read_json);
  if (!error || !error->contains("rayfit_error") || !error->value("message", Json()).is_string()) return std::nullopt;
  const Json code = error->value("code", Json());
  return CaseStatus{.name = item.name,
                    .status = "error",
                    .message = (*error)["message"],
                    .code = from_name<Code>(code.is_string() ? code.get<std::string>() : "").value_or(Code::bad_input)};
}

CaseStatus BatchFolder::status(const BatchCase& item) const {
  if (!item.input)
    return stored_error(item).value_or(
        CaseStatus{.name = item.name, .status = "error", .message = item.error.text(), .code = item.error.code});
  if (item.input->is_sequence() && !exists(error_file(item))) {
    if (const auto tallies = current_tallies(track_folder(item), *item.input))
      return status_of_track(item.name, *tallies);
  }
  InputHashes hashes;
  // Only inputs that were touched after the result are read.
  if (const std::optional<Json> result = current_result(item);
      result && (!has_newer_input(*item.input, result_file(item)) || has_same_inputs(item, *result, hashes)))
    return status_of_result(item.name, *result);
  return stored_error(item).value_or(CaseStatus{item.name, "pending"});
}

std::optional<CaseStatus> BatchFolder::earlier_status(const std::string& name, InputHashes& hashes) const {
  const BatchCase item{name};
  if (std::optional<CaseStatus> error = stored_error(item)) return error;
  try {
    if (const auto tallies = stored_tallies(track_folder(item))) {
      CaseStatus track = status_of_track(name, *tallies);
      if (has_changed_data(track_folder(item)))
        withdraw_trust(track, "Since the track was made, its objects, views or joints have changed.");
      return track;
    }
    const Json result = read_result(result_file(item));
    CaseStatus found = status_of_result(name, result);
    const Case stored = case_of_result(result, result_file(item));
    if (!has_newer_input(stored, result_file(item))) return found;
    if (const auto changed = changed_inputs(stored, hashes.of_those_present(stored)))
      withdraw_trust(found, changed->cause);
    return found;
  } catch (const InputError&) {
    const bool is_track = head_contains(table_file(track_folder(item)), "rayfit_poses");
    if (!is_track && !head_contains(result_file(item), "rayfit_result")) return std::nullopt;
    return CaseStatus{.name = name,
                      .status = "pending",
                      .message = "Its files are unfinished, edited or damaged.",
                      .is_track = is_track};
  }
}

std::set<std::string> BatchFolder::stored_names() const {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string name = entry.path().filename().string();
    for (const std::string_view ending : {".result.json", ".error.json", ".track"}) {
      if (name.ends_with(ending)) names.insert(name.substr(0, name.size() - ending.size()));
    }
  }
  return names;
}

std::vector<Path> BatchFolder::label_files(const BatchCase& item) const {
  return xray_label_files(folder_ / (item.name + ".labels"), item.input ? item.input->views.size() : 0);
}

Warnings BatchFolder::record_result(const BatchCase& item, const Result& result, bool reports, bool labels,
                                    Engine& engine) const {
  Outputs files = outputs();
  const std::vector<Path> labelled = label_files(item);
  const Path label_folder = labelled[0].parent_path();
  if (labels) files.claim_in(label_folder, labelled);
  // Those of an earlier result would pass for this one's.
  for (std::size_t i = 0; !labels && i < labelled.size(); ++i) files.retire(labelled[i]);
  if (!reports) files.retire(report_file(item));
  const Exports exports{.result = result_file(item),
                        .report = reports ? report_file(item) : Path(),
                        .label_folder = labels ? label_folder : Path()};
  Warnings warnings = exports.write(result, engine, files);
  std::ranges::move(commit_result(result, files, "batch"), std::back_inserter(warnings));
  std::ranges::move(forget_error(item), std::back_inserter(warnings));
  return warnings;
}

Warnings BatchFolder::forget_error(const BatchCase& item) const {
  Outputs files = outputs();
  files.retire(error_file(item));
  return files.commit(kErrorJob);
}

Warnings BatchFolder::record_error(const BatchCase& item, const std::string& message, Code code) const {
  Outputs files = outputs();
  if (exists(result_file(item))) files.rename(result_file(item), outdated_file(item));
  if (const Path labels = label_files(item)[0]; exists(labels)) {
    files.keep_earlier(labels);
    files.retire(labels);
  }

  files.write(error_file(item), format_json({{"rayfit_error", 1}, {"message", message}, {"code", name_of(code)}}));
  return files.commit(kErrorJob);
}

std::vector<CaseStatus> BatchFolder::summarise(std::span<const BatchCase> cases, Warnings& warnings) const {
  // Without the lock, a shard that looked first but wrote last would hide another's results.
  const FolderLock lock(folder_, "summary");
  std::set<std::string> others = stored_names();
  for (const BatchCase& item : cases) others.erase(item.name);
  const std::vector<std::string> names(others.begin(), others.end());
  std::vector<std::optional<CaseStatus>> found(cases.size() + names.size());
  InputHashes hashes;
  parallel_for(static_cast<int>(found.size()), 4, [&](int i) {
    found[i] = i < std::ssize(cases) ? status(cases[i]) : earlier_status(names[i - cases.size()], hashes);
  });
  std::vector<CaseStatus> statuses;
  for (std::optional<CaseStatus>& item : found) {
    if (item) statuses.push_back(std::move(*item));
  }
  std::ranges::sort(statuses, [](const CaseStatus& a, const CaseStatus& b) { return natural_less(a.name, b.name); });
  Outputs files("batch");
  files.write(folder_ / "summary.csv", summary_table(statuses));
  const std::string page = index_page(statuses, folder_);
  files.write(folder_ / "index.html", page);
  writes_pdf_ ? write_page(files, folder_ / "index.pdf", page) : files.retire(folder_ / "index.pdf");
  std::ranges::move(files.commit("summary"), std::back_inserter(warnings));
  return statuses;
}

}  // namespace rayfit

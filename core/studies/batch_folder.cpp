#include "core/studies/batch_folder.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/case/case_file.h"
#include "core/case/first_release.h"
#include "core/io/formats/pose_table.h"
#include "core/io/output.h"
#include "core/io/results/html.h"
#include "core/io/table.h"
#include "core/studies/couch_summary.h"
#include "core/studies/track_record.h"

namespace rayfit {
namespace {

std::optional<Json> read_if_whole(const Path& file) {
  try {
    return std::filesystem::exists(file) ? std::optional(read_json(file)) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool is_of_first_release(const Json& result) { return result.value("version", Json()) == first_release::kVersion; }

/// The order of the index: first what a person must look at.
std::ptrdiff_t urgency(const JobStatus& job) {
  constexpr std::array<std::string_view, 5> kOrder{"doubtful", "failed", "error", "pending", "trusted"};
  return std::ranges::find(kOrder, job.status) - kOrder.begin() - (is_out_of_tolerance(job) ? 1 : 0);
}

std::string summary_table(const std::vector<JobStatus>& jobs) {
  std::string table =
      fmt::format("case,object,verdict,{},score,seconds,reason,rayfit_summary,{}\n", matrix_columns(), couch_columns());
  for (const JobStatus& job : jobs) {
    if (job.objects.empty())
      table += fmt::format("{},,{},{},,,{},1,{}\n", csv_text(job.name), job.status, matrix_cells(std::nullopt),
                           csv_text(job.message), couch_cells({{"verdict", job.status}}));
    for (const JsonValue& object : JsonValue(job.objects).items()) {
      table += fmt::format("{},{},{},{},{:.4f},{:.3f},{},1,{}\n", csv_text(job.name), csv_text(object["name"].text()),
                           object["verdict"].text(), matrix_cells(object["world_from_volume"].rigid()),
                           object["score"].number(), job.seconds, csv_text(object["reason"].text()),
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

std::string index_page(std::vector<JobStatus> jobs, const Path& folder) {
  const std::string trends = couch_trends(jobs);
  std::ranges::stable_sort(jobs, {}, urgency);
  std::string body = fmt::format("<p>{} of {} cases are trusted.</p>\n{}<table>",
                                 std::ranges::count(jobs, "trusted", &JobStatus::status), jobs.size(), trends);
  body += html_row({"Case", "Status", "Why", "Files"}, true);
  for (const JobStatus& job : jobs) {
    std::string links =
        job.is_track ? link_to(job.name + ".track/plot.svg", "plot") + link_to(job.name + ".track/poses.csv", "poses")
        : job.objects.empty() ? ""
                              : link_to(job.name + ".result.json", "result");
    if (!job.objects.empty() && std::filesystem::exists(folder / (job.name + ".report.html")))
      links += link_to(job.name + ".report.html", "report");
    body += html_row(
        {escape_markup(job.name),
         html_badge(job.status) + (is_out_of_tolerance(job) ? "<br><span class=\"bad\">outside tolerance</span>" : ""),
         escape_markup(job.message), links});
  }
  return html_page("Batch summary", body + "</table>");
}

}  // namespace

JobStatus status_of_result(const std::string& name, const Json& result) {
  const JsonValue root(result);
  JobStatus job{.name = name, .seconds = root["seconds"]["registration"].number()};
  std::optional<Verdict> worst;
  for (const JsonValue& object : root["objects"].items()) {
    const std::vector<JsonValue> reasons = object["reasons"].items();
    const std::string reason = reasons.empty() ? "" : reasons[0].text();
    const auto verdict = object["verdict"].choice<Verdict>();
    if (!worst || verdict > *worst) job.message = reason;
    worst = std::max(worst.value_or(verdict), verdict);
    job.objects.push_back({{"name", object["name"].text()},
                           {"verdict", name_of(verdict)},
                           {"score", object["score"].number()},
                           {"reason", reason},
                           {"world_from_volume", json_rows(object["world_from_volume"].rigid().matrix())}});
    if (const auto couch = object.find("couch_correction")) job.objects.back()["couch_correction"] = couch->json();
  }
  job.status = name_of(worst.value_or(Verdict::failed));
  return job;
}

std::vector<Path> BatchFolder::all_files(std::span<const Job> jobs) const {
  std::vector<Path> files{folder_ / "summary.csv", folder_ / "index.html"};
  for (const Job& job : jobs)
    files.insert(files.end(), {result_file(job), report_file(job), error_file(job), outdated_file(job)});
  return files;
}

std::optional<Json> BatchFolder::current_result(const Job& job) const {
  std::optional<Json> result = job.input ? read_if_whole(result_file(job)) : std::nullopt;
  try {
    if (!result || JsonValue(*result)["cancelled"].flag()) return std::nullopt;
    status_of_result(job.name, *result);
    Case wanted = *job.input;
    if (is_of_first_release(*result)) wanted.settings = first_release::spelling_of(wanted.settings);
    // Written again, so that the order of keys and the spelling of defaults mean nothing.
    const Json stored = encode_case(decode_case((*result)["case"], result_file(job)), folder_);
    return stored == encode_case(wanted, folder_) ? result : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool BatchFolder::has_same_inputs(const Job& job, const Json& result, InputHashes& hashes) const {
  try {
    const std::vector<Source> sources = is_of_first_release(result) ? first_release::sources_in(result["case"], folder_)
                                                                    : sources_of(job.input.value());
    return result.value("inputs", Json()) == stored_inputs(sources, hashes.of(sources));
  } catch (const InputError&) {
    return false;
  }
}

JobStatus BatchFolder::status(const Job& job) const {
  if (!job.input) return {job.name, "error", job.error};
  if (const auto tallies = job.input->is_sequence() && !exists(error_file(job))
                               ? current_tallies(track_folder(job), *job.input)
                               : std::nullopt) {
    std::vector<std::string> lines;
    for (const Tally& tally : *tallies) lines.push_back(tally.describe());
    return {.name = job.name,
            .status = name_of(std::ranges::max(*tallies, {}, &Tally::worst).worst()),
            .message = fmt::format("{}", fmt::join(lines, "; ")),
            .is_track = true};
  }
  InputHashes hashes;
  // Only inputs that were touched after the result are read.
  if (const std::optional<Json> result = current_result(job);
      result && (!has_newer_input(*job.input, result_file(job)) || has_same_inputs(job, *result, hashes)))
    return status_of_result(job.name, *result);
  const std::optional<Json> error = read_if_whole(error_file(job));
  if (error && error->contains("message") && (*error)["message"].is_string())
    return {job.name, "error", (*error)["message"]};
  return {job.name, "pending", ""};
}

void BatchFolder::record_result(const Job& job, const Json& result) const {
  write_file(result_file(job), format_json(result));
  forget_error(job);
}

void BatchFolder::forget_error(const Job& job) const { std::filesystem::remove(error_file(job)); }

void BatchFolder::record_error(const Job& job, const std::string& message) const {
  if (std::filesystem::exists(result_file(job))) std::filesystem::rename(result_file(job), outdated_file(job));
  write_file(error_file(job), format_json({{"rayfit_error", 1}, {"message", message}}));
}

std::vector<JobStatus> BatchFolder::summarise(std::span<const Job> jobs) const {
  // Without the lock, a shard that looked first but wrote last would hide another's results.
  const LockedFile lock(folder_ / ".rayfit-summary.lock", LockedFile::kWait);
  remove_stale_drafts(folder_);
  std::vector<JobStatus> statuses(jobs.size());
  parallel_for(static_cast<int>(jobs.size()), 4, [&](int i) { statuses[i] = status(jobs[i]); });
  std::ranges::sort(statuses, [](const JobStatus& a, const JobStatus& b) { return natural_less(a.name, b.name); });
  write_file(folder_ / "summary.csv", summary_table(statuses));
  write_file(folder_ / "index.html", index_page(statuses, folder_));
  return statuses;
}

}  // namespace rayfit

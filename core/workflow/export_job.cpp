#include "core/workflow/export_job.h"

#include "core/case/case_file.h"

namespace rayfit {
namespace {

Extent extent_of(const Outcome& outcome) {
  const auto is_unfinished = [](const ObjectOutcome& object) {
    return object.verdict == Verdict::failed || object.has(ReasonCode::out_of_time) ||
           object.has(ReasonCode::not_registered);
  };
  if (outcome.cancelled) return Extent::stopped;
  if (std::ranges::all_of(outcome.objects, is_unfinished)) return Extent::fruitless;
  return std::ranges::any_of(outcome.objects, is_unfinished) ? Extent::partial : Extent::whole;
}

}  // namespace

ExportJob::ExportJob(Exports exports, const Case& input, const LoadedCase& loaded, std::string maker)
    : exports_(std::move(exports)), maker_(std::move(maker)), outputs_("register", input_files(input)) {
  exports_.claim(input, loaded, outputs_);
}

Warnings ExportJob::write(const Result& result, Engine& engine) {
  Warnings warnings = exports_.write(result, engine, outputs_);
  std::ranges::move(commit_result(result, outputs_, maker_), std::back_inserter(warnings));
  return warnings;
}

Warnings commit_result(const Result& result, Outputs& outputs, const std::string& maker) {
  std::string job = maker + data_fingerprint(result.input, result.input_hashes);
  // To fit other objects is another job, unless one maker adds them to the same work.
  for (const ObjectOutcome& object : result.outcome.objects) {
    if (maker.empty() && object.has(ReasonCode::not_registered)) job += " without " + object.name;
  }
  return outputs.commit(job, extent_of(result.outcome));
}

}  // namespace rayfit

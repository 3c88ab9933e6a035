#include "core/workflow/live/stream_table.h"

#include "core/base/work_queue.h"
#include "core/case/case_file.h"
#include "core/io/formats/pose_table.h"
#include "core/workflow/track/track_outputs.h"

namespace rayfit {
namespace {

std::string with_cells(std::string line, const std::string& cells) {
  line.insert(line.size() - 1, "," + cells);
  return line;
}

}  // namespace

StreamTable::StreamTable(const Case& input, const Path& folder)
    : file_(table_file(folder)), settings_(input.settings), outputs_("serve", input_files(input)) {
  outputs_.claim_in(folder, {file_});
  outputs_.reserve(folder);
}

Warnings StreamTable::begin(const Answer& first) {
  layout_ = layout_of(first.loaded->scene, settings_);
  if (std::ranges::any_of(first.views, &View::may_be_nominal)) layout_.projections = layout_.views;
  const std::string header =
      with_cells(track_table_header(layout_),
                 fmt::format("{},delay_ms,error_bound_mm,tolerance,deviation_mm,deviation_degrees", kStreamTimeColumn));
  outputs_.keep_earlier(file_);
  outputs_.write(file_, header);
  Warnings notices = outputs_.commit(fmt::format("{}", first.time));
  GrowingFile& table = growing_.emplace(file_);
  table.truncate(header.size());
  std::packaged_task<void(const std::stop_token&)> sync([this, &table](const std::stop_token& ending) {
    for (; to_sync_.take(ending); pause_for(1, ending)) table.sync();
    table.sync();
  });
  sync_fault_ = sync.get_future();
  syncing_ = std::jthread(std::move(sync));
  return notices;
}

Warnings StreamTable::append(const Answer& answer) {
  Warnings notices = growing_ ? Warnings() : begin(answer);
  const auto cell = [](std::optional<double> value) { return value ? fmt::format("{:.3f}", *value) : ""; };
  const std::vector<double> source_frames(layout_.views, answer.frame);
  std::string rows;
  for (std::size_t i = 0; i < answer.outcome.objects.size(); ++i) {
    const ObjectOutcome& found = answer.outcome.objects[i];
    const Deviation own = answer.deviations.empty() ? Deviation{} : answer.deviations[i];
    rows += with_cells(
        format_track_row({answer.frame, found.name, track_point(found, answer.outcome.views)}, answer.seconds,
                         source_frames, layout_, tracked_points(answer.loaded->scene.objects[i])),
        fmt::format("{},{},{},{},{},{}", seconds_cell(answer.time), cell(1e3 * answer.delay_seconds),
                    found.evidence.bound ? cell(found.error_bound_mm()) : "",
                    answer.deviations.empty() ? "" : name_of(own.position), cell(own.mm), cell(own.degrees)));
  }
  growing_.value().write(rows);
  if (sync_fault_.valid() && is_ready(sync_fault_)) sync_fault_.get();
  to_sync_.put(true);
  return notices;
}

}  // namespace rayfit

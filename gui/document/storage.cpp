#include "gui/document/storage.h"

#include <QDir>

#include "core/case/case_file.h"
#include "core/io/pixels/writers.h"
#include "core/workflow/export_job.h"
#include "gui/document/findings.h"
#include "gui/document/tracks.h"

namespace rayfit::gui {
namespace {

QString pattern_in(const QString& root) {
  QDir().mkpath(root);
  return root + "/XXXXXX";
}

/// Its name holds its hash, so it takes the place of no other.
void write_mask(const Path& file, std::string_view png) {
  Outputs outputs("mask");
  outputs.write(file, png);
  static_cast<void>(outputs.commit(png));
}

}  // namespace

Storage::Storage(Document& document, const QString& root)
    : document_(document), root_(root.toStdString()), folder_(pattern_in(root)), lock_(folder_.filePath("lock")) {
  lock_.setStaleLockTime(0);
  lock_.tryLock();
  timer_.setSingleShot(true);
  connect(&timer_, &QTimer::timeout, this, &Storage::write_recovery);
  connect(&document.history(), &QUndoStack::indexChanged, this, [this] { timer_.start(300); });
  connect(&document.history(), &QUndoStack::cleanChanged, this, [this] { timer_.start(0); });
  connect(&document, &Document::changed, this, [this] {
    constexpr int kWhileTrackingMs = 4000;
    if (!document_.live_track().empty() && !timer_.isActive()) timer_.start(kWhileTrackingMs);
  });
}

Path Storage::keep_mask(const Image& mask) const {
  if (!folder_.isValid()) refuse(root_, "cannot keep a mask there");
  const std::string png = encode_png(mask, 65535);
  Path file = Path(folder_.path().toStdString()) / fmt::format("mask-{:.12}.png", hash_bytes(png));
  write_mask(file, png);
  return file;
}

Case Storage::moved_beside(Case input, const Path& file) const {
  for (ViewEntry& view : input.views) {
    if (!view.mask) continue;
    const Path mask = weakly_canonical(absolute(view.mask->path()));
    if (mask.parent_path().parent_path() != weakly_canonical(root_)) continue;
    write_mask(file.parent_path() / mask.filename(), read_head(mask, require_file(mask)));
    view.mask = Source::named_in(file.parent_path(), mask.filename());
  }
  input.file = file.parent_path() / "the case";
  return input;
}

Warnings Storage::write(const Case& input, const Path& file, bool is_own) const {
  const Case moved = moved_beside(input, file);
  const State& state = document_.state();
  Outputs outputs("case", input_files(moved));
  outputs.write(file, format_case(moved, file.parent_path()));
  if (!is_own) outputs.keep_earlier(file);
  if (!document_.is_sequence()) return outputs.commit(kWindowJob);

  const TrackedFrames track = merged(*state.track, document_.live_track(), document_.chosen_objects());
  for (const Path& beside : track_files_beside(file)) {
    outputs.claim(beside);
    if (!is_own) outputs.keep_earlier(beside);
    if (track.empty()) outputs.retire(beside);
  }
  const Contents& contents = *document_.contents();
  if (!track.empty())
    save_track_beside(file, moved, contents.hashes, track_of(every_frame(track, contents)), state.track_stamps,
                      contents.loaded.scene, *contents.sequence, outputs);
  return outputs.commit(kWindowJob);
}

Warnings Storage::save_case(const Path& file, bool is_own, bool with_result) {
  const Finding* found = document_.is_sequence() ? nullptr : document_.finding();
  Warnings warnings = write(found != nullptr ? found->as_edited : document_.state().input, file, is_own);
  if (found != nullptr && with_result) {
    const Case input = moved_beside(found->input, file);
    const Finding saved = with_own_masks(*found, input);
    Outputs outputs("register", input_files(input));
    outputs.write(result_beside(file), format_json(result_json(saved.result(input), file.parent_path())));
    std::ranges::move(commit_result(saved.result(input), outputs, kWindowJob), std::back_inserter(warnings));
  }
  document_.history().setClean();
  return warnings;
}

void Storage::forget(const Path& file) {
  Outputs outputs("case");
  outputs.claim(file);
  outputs.retire(file);
  static_cast<void>(outputs.commit(kWindowJob));
}

void Storage::write_recovery() {
  const Path file = Path(folder_.path().toStdString()) / "unsaved.json";
  try {
    if (!folder_.isValid() || !document_.is_open()) return;
    if (document_.history().isClean() && document_.live_track().empty()) {
      forget(file);
    } else {
      write(document_.with_present_poses(), file, true);
    }
  } catch (const std::exception& error) {
    qWarning("Unsaved work cannot be kept against a crash: %s", error.what());
  }
}

Path Storage::find_abandoned() const {
  for (const QFileInfo& entry :
       QDir(QString::fromStdString(root_.string())).entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot, QDir::Time)) {
    QLockFile lock(entry.filePath() + "/lock");
    lock.setStaleLockTime(0);
    if (!lock.tryLock()) continue;
    if (Path file = Path(entry.filePath().toStdString()) / "unsaved.json"; exists(file)) return file;
    if (entry.lastModified().daysTo(QDateTime::currentDateTime()) > 30) QDir(entry.filePath()).removeRecursively();
  }
  return {};
}

}  // namespace rayfit::gui

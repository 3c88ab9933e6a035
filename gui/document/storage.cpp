#include "gui/document/storage.h"

#include <QDir>

#include "core/case/case_file.h"
#include "core/io/output.h"
#include "core/io/pixels/writers.h"
#include "core/io/results/result_json.h"
#include "gui/document/findings.h"
#include "gui/document/tracks.h"

namespace rayfit::gui {
namespace {

QString pattern_in(const QString& root) {
  QDir().mkpath(root);
  return root + "/XXXXXX";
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
}

Path Storage::keep_mask(const Image& mask) const {
  if (!folder_.isValid()) refuse(root_, "cannot keep a mask there");
  const std::string png = encode_png(mask, 65535);
  Path file = Path(folder_.path().toStdString()) / fmt::format("mask-{:.12}.png", hash_bytes(png));
  write_file(file, png);
  return file;
}

Case Storage::moved_beside(Case input, const Path& file) const {
  for (ViewEntry& view : input.views) {
    if (!view.mask) continue;
    const Path mask = weakly_canonical(absolute(view.mask->path()));
    if (mask.parent_path().parent_path() != weakly_canonical(root_)) continue;
    write_file(file.parent_path() / mask.filename(), read_head(mask, require_file(mask)));
    view.mask = Source::named_in(file.parent_path(), mask.filename());
  }
  input.file = file.parent_path() / "the case";
  return input;
}

void Storage::write(const Case& input, const Path& file) const {
  const Case moved = moved_beside(input, file);
  const State& state = document_.state();
  const auto [table, record] = track_files(file);
  // An earlier track must not pass for this case's.
  const bool has_track = document_.is_sequence() && (!state.track->empty() || bears_mark(table, "rayfit_poses"));
  check_outputs(has_track ? std::vector{file, table, record} : std::vector{file}, input_files(moved));
  write_file(file, format_case(moved, file.parent_path()));
  if (has_track) save_track(file, *state.track, state.track_stamps, *document_.contents());
}

void Storage::save_case(const Path& file, bool with_result) {
  const Finding* found = document_.is_sequence() ? nullptr : document_.finding();
  write(found != nullptr ? found->as_edited : document_.state().input, file);
  if (found != nullptr && with_result) {
    const Path result = result_beside(file);
    const Case input = moved_beside(found->input, file);
    check_outputs({result}, input_files(input));
    write_file(result, format_json(result_json(with_own_masks(*found, input).result(input), file.parent_path())));
  }
  document_.history().setClean();
}

void Storage::write_recovery() {
  const Path file = Path(folder_.path().toStdString()) / "unsaved.json";
  try {
    if (!folder_.isValid() || !document_.is_open()) return;
    if (document_.history().isClean()) {
      std::filesystem::remove(file);
    } else {
      write(document_.with_present_poses(), file);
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

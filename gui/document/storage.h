#pragma once

#include <QLockFile>
#include <QTemporaryDir>
#include <QTimer>

#include "gui/document/document.h"

namespace rayfit::gui {

/// What the window wrote may hold work by hand, so no run of a command replaces it in silence.
inline constexpr const char* kWindowJob = "window";

/// Saves a document, and keeps a copy of unsaved work that outlives a crash.
class Storage : public QObject {
 public:
  /// `root` holds a folder for each running window.
  Storage(Document& document, const QString& root);

  /// Keeps a painted mask until the case is saved, and returns its file.
  [[nodiscard]] Path keep_mask(const Image& mask) const;

  /// The case with its painted masks copied beside `file`.
  [[nodiscard]] Case moved_beside(Case input, const Path& file) const;

  /// With a registration on show, this saves the case that it was run on, so that it gives the same poses again.
  /// A track goes beside it. Unless the file `is_own`, whatever has its name is set aside; the warnings say so.
  Warnings save_case(const Path& file, bool is_own, bool with_result);
  static Path result_beside(Path case_file) { return case_file.replace_extension(".result.json"); }

  /// The case of a window that ended with unsaved work; empty if there is none.
  [[nodiscard]] Path find_abandoned() const;
  /// Removes such a case.
  static void forget(const Path& file);

 private:
  Warnings write(const Case& input, const Path& file, bool is_own) const;
  void write_recovery();

  Document& document_;
  Path root_;
  QTemporaryDir folder_;
  QLockFile lock_;
  QTimer timer_;
};

}  // namespace rayfit::gui

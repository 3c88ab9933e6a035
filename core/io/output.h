#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "core/io/output_folder.h"

namespace rayfit {

/// The one guard that every write and every delete passes. docs/reference.md has its rules for users.
///
/// A job claims its files before it works, writes them as drafts, and commits them together. At the commit, a file that
/// is in the way is replaced only if the same job wrote it, nobody has edited it, and the new run got at least as far.
/// Any other is first set aside as NAME.N.bak. Several threads may write at once.
class Outputs {
 public:
  /// Whether a file with no record shows by its content that this command wrote it, before there were records.
  using Recogniser = bool (*)(std::string_view command, const Path& file);

  /// `command` is one word. None of `inputs` can be written, moved or removed.
  explicit Outputs(std::string command, const std::vector<Path>& inputs = {}, Recogniser recogniser = nullptr);

  /// For a name that the user gave. Refuses an input, a clash, a place that cannot be written, and the work of another
  /// command. With a `folder` that the user gave for it, a stopped run's file goes into a subfolder of that.
  void claim(const Path& file, const Path& folder = {});
  /// For names that rayfit chose within a folder. Nobody asked for a file there to be replaced, so this also refuses
  /// one that the command did not write.
  void claim_in(const Path& folder, const std::vector<Path>& files);
  /// Keeps other runs of this command out of the folder for as long as this lives, or refuses if one is at work there.
  void reserve(const Path& folder);

  /// For a series of frames, whose folder other programs list whole. It needs no records, as a job that is run again
  /// writes the same bytes.
  void leave_no_records() { keeps_records_ = false; }

  void write(const Path& file, std::string_view bytes);
  /// For an earlier run's file that would pass for this one's. A stranger's file stays, unless its name was claimed.
  void retire(const Path& file);
  /// Has the file set aside even if the same job wrote it, since it holds work that no run would bring back.
  void keep_earlier(const Path& file);
  /// Takes effect at once. Whatever has the new name is set aside.
  void rename(const Path& file, const Path& new_name);

  /// Puts all that was written since the last commit in place, in the order in which it was begun, and says what was
  /// set aside. `job` is any text that stands for the run's data. A stopped run replaces only the files of another
  /// stopped one: if others are there, all of its own get "partial" in their names.
  [[nodiscard]] Warnings commit(std::string_view job, Extent extent = Extent::whole);
  /// Where the last commit put a file.
  [[nodiscard]] Path place_of(const Path& file) const;

 private:
  friend class OutputFile;

  /// With no draft, the file is to be retired. With no hash, its draft is unfinished.
  struct Change {
    Path file;
    Path draft;
    std::string hash;
  };
  enum class Step { none, put, set_aside_and_put, remove, set_aside };

  void require_writable(const Path& file) const;
  [[nodiscard]] Path home_of(const Path& file) const;
  /// None unless rayfit wrote this very content under the name.
  [[nodiscard]] std::optional<OutputRecord> record_with(const Path& file, const std::optional<std::string>& hash) const;
  [[nodiscard]] bool holds_more_than_a_stopped_run(const Path& file) const;
  /// Whether this command wrote under the name, whatever has become of the file since.
  [[nodiscard]] bool is_own_name(const Path& file) const;
  [[nodiscard]] bool may_retire(const Path& file) const;
  [[nodiscard]] Path partial_name(const Path& file) const;
  Change& begin(const Path& file);
  /// Decides what a change takes, and records the file that is to come.
  [[nodiscard]] Step prepare(const Change& change, const OutputRecord& coming) const;
  void set_aside(const Path& file);
  [[nodiscard]] Warnings take_notices();

  std::string command_;
  Recogniser recogniser_;
  std::set<Path> inputs_;
  std::map<Path, Path> claims_;  ///< each resolved file's given folder, if it has one
  std::map<Path, Path> homes_;   ///< the folder that keeps each subfolder's records
  std::set<Path> kept_;
  std::deque<FolderLock> reservations_;
  bool keeps_records_ = true;
  bool is_diverted_ = false;
  Warnings notices_;

  std::mutex mutex_;
  std::map<Path, DraftFolder> draft_folders_;
  std::deque<Change> changes_;
};

/// One of the outputs, while it is written piece by piece. It is left out of the commit unless it is finished.
class OutputFile {
 public:
  OutputFile(Outputs& outputs, const Path& file);

  void write(std::string_view bytes);
  /// For libraries that write by themselves.
  [[nodiscard]] const Path& draft() const { return change_.draft; }
  /// Returns the hash of its content.
  const std::string& finish();

 private:
  Outputs::Change& change_;
  platform::OpenFile file_;
};

/// A committed file that goes on growing in place, such as a checkpoint. Its folder must be reserved.
class GrowingFile {
 public:
  /// A link is replaced by a copy, so that nothing is written through it.
  explicit GrowingFile(Path path);

  [[nodiscard]] const Path& path() const { return path_; }
  /// Fewer bytes if the file ends before them.
  [[nodiscard]] std::string read(std::size_t offset, std::size_t count) const;
  /// After what was written last, or where the file was cut.
  void write(std::string_view bytes);
  void truncate(std::size_t size);
  /// Returns once all that was written would outlast a power cut.
  void sync();

 private:
  Path path_;
  platform::OpenFile file_;
};

}  // namespace rayfit

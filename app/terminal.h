#pragma once

#include <string>
#include <vector>

#include "core/base/stopwatch.h"
#include "core/case/findings.h"
#include "core/io/text.h"
#include "core/registration/outcome.h"

// Standard output carries what a command was asked for. Everything else goes to standard error.
namespace rayfit::app {

void say(const std::string& message);
/// A line of standard output. Like `say`, it lets no control code through.
void show(const std::string& line);

/// Each with its remedy.
void warn(const Warnings& warnings);
/// Its assumptions and its warnings.
void tell(const Findings& findings);

/// A line that is rewritten in place, and wiped at the end. Unless standard error is a terminal, it only
/// adds a line with the count now and then.
class StatusLine {
 public:
  StatusLine();
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { clear(); }

  void show(const std::string& text);
  /// A bar with the time left. The first `done_before` were done by an earlier run, and say nothing of the pace.
  void show_count(std::size_t done, std::size_t total, std::size_t done_before, const char* what);
  void clear();

 private:
  bool is_terminal_;
  bool is_shown_ = false;
  Stopwatch clock_;
  double last_shown_ = -1;
};

/// An object's verdict, reasons, pose and uncertainty, on a few lines.
std::string describe(const ObjectOutcome& object, bool is_planned, bool is_in_given_world);

}  // namespace rayfit::app

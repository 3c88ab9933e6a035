#include <cstdio>

#include "app/commands.h"
#include "app/terminal.h"
#include "core/workflow/live/serve_job.h"

namespace rayfit::app {
namespace {

/// At once, since another program may be waiting for it.
void announce(const std::string& line) {
  show(line);
  std::fflush(stdout);
}

class ServeCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.required("case", file_, "A case whose views have a \"size\" and a camera, or \"frames\" to replay");
    options.add("--port", request_.addresses.port, "For OpenIGTLink clients; 0 takes any that is free", 0, 65535);
    options.add("--listen", request_.addresses.listen,
                "The address to listen on; any but the loopback's lets in other machines");
    options.add("--connect", request_.addresses.connect,
                "Also be a client of this OpenIGTLink server: HOST or HOST:PORT");
    options.flag("--ignore-checksums", request_.ignores_checksums, "For a sender that computes none");
    options.add("--watch", request_.watched, "Take the frames from the files that come into this folder");
    options.flag("--repeat", request_.repeats, "Replay the case's frames until it is stopped");
    options.add("--frame-rate-hz", frame_rate_hz_, "Of a replay, in place of the rate that the frames' file states",
                1e-3, 1e7);
    options.add("-o,--output", request_.folder, "The folder for poses.csv; by default live-DATE-TIME");
    options.add(
        "--reference", request_.tolerance.reference,
        "What the tolerance is about, if not a plan: first (the first trusted pose), initial, or a file of poses");
    options.add("--tolerance-mm", request_.tolerance.mm, "How far the target may move; 2 by default", 1e-3, 1e3);
    options.add("--tolerance-degrees", request_.tolerance.degrees, "How far it may rotate; 1 by default", 1e-3, 180);
    options.flag("--no-overlay", sends_no_overlays_, "Send no images");
    options.device(device_);
    options.settings(settings_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    StartingDevice device(device_);
    Case input = with_settings(read_case(file_), settings_);
    if (frame_rate_hz_) input.trial.frame_rate_hz = frame_rate_hz_;
    request_.sends_overlays = !sends_no_overlays_;
    request_.on_listening = [](const std::string& place, const Path& table) {
      announce(fmt::format("rayfit is listening on {}. The answers also go into {}.", place, table.string()));
    };
    request_.on_warning = [this](const Diagnostic& warning) {
      status_.clear();
      warn({warning});
    };
    request_.on_answer = [this](const Answer& answer) { show_answer(answer); };
    VolumeCache volumes;
    const bool are_all_trusted = run_serve_job(std::move(input), request_, volumes, device.engine(), stop);
    status_.clear();
    say(fmt::format("Answered {} frames, and dropped {} for newer ones.", answered_, dropped_));
    return stop.stop_requested() ? kInterrupted : are_all_trusted ? kDone : kNotTrusted;
  }

 private:
  void show_answer(const Answer& answer) {
    ++answered_;
    dropped_ += answer.dropped;
    for (const std::string& assumption : answer.findings.assumptions) {
      if (!assumptions_.insert(assumption).second) continue;
      status_.clear();
      tell({.assumptions = {assumption}});
    }
    for (const std::string& line : crossings_of(answer)) {
      status_.clear();
      announce(line);
    }
    std::string line = fmt::format("frame {}, {:.0f} ms", answer.frame, 1e3 * answer.delay_seconds);
    for (const ObjectOutcome& found : answer.outcome.objects)
      line += fmt::format("; {}: {}", found.name, name_of(found.verdict));
    status_.show(line);
  }

  Path file_;
  ServeRequest request_;
  std::optional<double> frame_rate_hz_;
  bool sends_no_overlays_ = false;
  std::string device_;
  Json settings_;
  StatusLine status_;
  std::set<std::string> assumptions_;
  int answered_ = 0;
  int dropped_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_serve_command() { return std::make_unique<ServeCommand>(); }

}  // namespace rayfit::app

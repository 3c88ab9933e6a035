#include "core/workflow/live/serve_job.h"

#include <fmt/chrono.h>

#include <thread>

#include "core/base/parallel.h"
#include "core/io/text.h"
#include "core/results/overlays.h"
#include "core/workflow/live/answer_messages.h"
#include "core/workflow/live/pairing.h"
#include "core/workflow/live/watched_folder.h"
#include "core/workflow/track/track_outputs.h"

namespace rayfit {
namespace {

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void check_sources(const Case& input, const ServeRequest& request) {
  const bool is_replay = input.is_sequence();
  if (is_replay && !std::ranges::all_of(input.views, [](const ViewEntry& view) { return view.frames.has_value(); }))
    refuse(input.file, "some of its views have frames to replay, and some have none");
  if (is_replay && !request.watched.empty())
    refuse(input.file, "its views have frames to replay, so no folder can be watched");
  if (!is_replay && request.repeats) refuse(input.file, "its views have no frames to repeat");
  check_message_names(input, !is_replay && request.watched.empty());
}

class ServeJob {
 public:
  ServeJob(Case input, const ServeRequest& request, VolumeCache& volumes, Engine& engine)
      : request_(request),
        engine_(engine),
        folder_(request.folder.empty() ? new_stream_folder() : request.folder),
        stream_(std::move(input), {folder_, request.tolerance, true}, volumes, engine),
        names_(stream_.input().view_names()),
        pairing_(names_, [this](const Diagnostic& warning) { warn(warning); }) {
    const Case& own = stream_.input();
    if (own.is_sequence()) {
      if (!replayed_.emplace(own, *stream_.loaded()).rate_hz())
        refuse(Code::no_frame_rate, own.file, "a replay needs the frame rate");
    } else if (!request.watched.empty()) {
      for (const std::string& name : names_)
        watched_.emplace_back(names_.size() > 1 ? request.watched / name : request.watched);
    } else if (!stream_.loaded()) {
      refuse(Code::no_camera, own.file, "a view has no camera, and no message carries a header");
    }
  }

  bool run(const std::stop_token& stop) {
    igtl::Server server(request_.addresses, expected(),
                        {[this](igtl::ImageMessage message) { take(std::move(message)); },
                         [this](const Diagnostic& warning) { warn(warning); }});
    if (!server.is_local())
      warn({Code::no_authentication,
            "OpenIGTLink has no authentication and no encryption: whoever can reach this port sees the X-rays, and can "
            "send false ones."});
    if (stream_.loaded())
      std::ranges::for_each(stream_.loaded()->warnings, [this](const Diagnostic& warning) { warn(warning); });
    tell(request_.on_listening, server.place(), table_file(folder_));

    const std::jthread source =
        beside([this](const std::stop_token& ending) { replayed_ ? replay(ending) : watch(ending); });
    const std::jthread painter =
        beside([&](const std::stop_token& ending) { with_cores(1, [&] { paint(server, ending); }); });
    bool are_all_trusted = true;
    while (std::optional<Answer> answer = next_answer(server, stop)) {
      server.send(messages_of(*answer, stream_.input()));
      are_all_trusted = are_all_trusted && answer->outcome.all_trusted();
      for (const Diagnostic& warning : answer->findings.warnings) warn(warning);
      tell(request_.on_answer, *answer);
      if (request_.on_overlays || (request_.sends_overlays && server.has_peers())) to_paint_.put(std::move(*answer));
    }
    const std::scoped_lock lock(mutex_);
    if (fault_) std::rethrow_exception(fault_);
    return are_all_trusted;
  }

 private:
  /// A fault there ends the job.
  std::jthread beside(std::function<void(const std::stop_token&)> work) {
    return std::jthread([this, work = std::move(work)](const std::stop_token& ending) {
      try {
        work(ending);
      } catch (...) {
        const std::scoped_lock lock(mutex_);
        fault_ = std::current_exception();
        stream_.close();
      }
    });
  }

  template <class Handler, class... Arguments>
  void tell(const Handler& handler, const Arguments&... arguments) {
    const std::scoped_lock lock(mutex_);
    if (handler) handler(arguments...);
  }

  void warn(const Diagnostic& warning) {
    constexpr std::size_t kMostInAMinute = 60;
    const std::scoped_lock lock(mutex_);
    std::erase_if(warned_, [](const auto& told) { return told.second.seconds() > 60; });
    if (warned_.size() < kMostInAMinute && warned_.try_emplace(warning.text()).second && request_.on_warning)
      request_.on_warning(warning);
  }

  std::optional<Answer> next_answer(igtl::Server& server, const std::stop_token& stop) {
    for (;;) {
      try {
        return stream_.next(stop);
      } catch (const Stream::FrameRefusal& refusal) {
        warn(refusal.diagnostic().led_by("a frame is left out: "));
        // Its words may name a file, and so a patient.
        server.send(igtl::string_message("rayfit-error", 0, "A frame did not suit the case, and was left out."));
      }
    }
  }

  [[nodiscard]] igtl::Expected expected() const {
    igtl::Expected images{.checks_sums = !request_.ignores_checksums};
    for (std::size_t i = 0; i < names_.size() && !replayed_ && watched_.empty(); ++i)
      images.sizes[names_[i]] = stream_.sizes()[i];
    return images;
  }

  void take(igtl::ImageMessage message) {
    add(std::ranges::find(names_, message.name) - names_.begin(),
        {.image = {{std::move(message.image)}, nullptr, message.projection},
         .key = std::to_string(message.stamp),
         .time = igtl::seconds_of(message.stamp),
         .stamp = message.stamp});
  }

  void add(std::size_t view, KeyedImage image) {
    if (std::optional<StreamFrame> frame = pairing_.add(view, std::move(image))) stream_.put(std::move(*frame));
  }

  void watch(const std::stop_token& ending) {
    constexpr double kLeastPause = 0.02;
    for (double pause = 0; !watched_.empty() && pause_for(pause, ending);) {
      const Stopwatch clock;
      Warnings warnings;
      const auto warning_of_refusal = [&](const auto& work) {
        try {
          work();
        } catch (const InputError& error) {
          warnings.push_back(diagnostic_of(error));
        }
      };
      for (std::size_t view = 0; view < watched_.size(); ++view) {
        std::vector<KeyedImage> images;
        warning_of_refusal([&] { images = watched_[view].poll(warnings); });
        for (KeyedImage& image : images) warning_of_refusal([&] { add(view, std::move(image)); });
      }
      for (const Diagnostic& warning : warnings) warn(warning);
      pause = std::max(kLeastPause, clock.seconds());
    }
  }

  void replay(const std::stop_token& ending) {
    const CaseFrames& frames = replayed_.value();
    const FrameRange range = frames.range();
    const auto due = [&](int frame) { return frames.seconds(frame).value() - frames.seconds(range.first).value(); };
    std::optional<Stopwatch> clock;
    double began = 0;
    for (double earlier = 0; earlier == 0 || request_.repeats; earlier += due(range.last) + kPauseBetweenRounds) {
      for (int frame = range.first; frame <= range.last; ++frame) {
        std::vector<View> views;
        try {
          views = frames.read(frame);
        } catch (const InputError& error) {
          warn(diagnostic_of(error).led_by("a frame is left out: "));
        }
        if (!clock) began = seconds_since_1970();
        if (!pause_for(earlier + due(frame) - (clock ? *clock : clock.emplace()).seconds(), ending)) return;
        if (!views.empty()) stream_.put({began + earlier + due(frame), std::move(views)});
      }
    }
    stream_.close();
  }

  void paint(igtl::Server& server, const std::stop_token& ending) {
    constexpr int kSide = 448;
    constexpr double kMostPerSecond = 15;
    // Without a GPU, drawing takes its time from the answers.
    const double rest_per_work = engine_.device().limits().concurrent_runs > 1 ? 0 : 4;
    std::optional<Renderer> renderer;
    while (const std::optional<Answer> answer = to_paint_.take(ending)) {
      if (!renderer) renderer.emplace(engine_.device(), answer->loaded->scene.objects, Tissue::bone);
      const Stopwatch clock;
      std::vector<ColourImage> overlays;
      for (const View& view : answer->views)
        overlays.push_back(
            draw_live_overlay(*renderer, *answer->loaded, view, answer->outcome, overlays.size(), kSide));
      if (request_.sends_overlays) server.offer(messages_of(overlays, *answer));
      tell(request_.on_overlays, overlays);
      pause_for(std::max(1 / kMostPerSecond - clock.seconds(), rest_per_work * clock.seconds()), ending);
    }
  }

  static constexpr double kPauseBetweenRounds = 1;

  const ServeRequest& request_;
  Engine& engine_;
  Path folder_;
  Stream stream_;
  std::vector<std::string> names_;
  Pairing pairing_;  ///< for the one source that brings images
  std::optional<CaseFrames> replayed_;
  std::vector<WatchedFolder> watched_;
  Mailbox<Answer> to_paint_;
  std::mutex mutex_;
  std::map<std::string, Stopwatch> warned_;
  std::exception_ptr fault_;
};

}  // namespace

Path new_stream_folder(const Path& parent) {
  const std::string name = fmt::format("live-{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr)));
  Path folder = parent / name;
  for (int k = 2; exists(folder); ++k) folder = parent / fmt::format("{}-{}", name, k);
  return folder;
}

bool run_serve_job(Case input, const ServeRequest& request, VolumeCache& volumes, Engine& engine,
                   const std::stop_token& stop) {
  check_sources(input, request);
  return ServeJob(std::move(input), request, volumes, engine).run(stop);
}

}  // namespace rayfit

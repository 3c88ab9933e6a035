#include "core/tracking/tracker.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "core/base/parallel.h"
#include "core/tracking/frame_supply.h"

namespace rayfit {
namespace {

/// A step that has been followed, and is being judged.
struct PendingStep {
  TrackStep step;
  std::optional<TrackFrame> foreseen;
  std::string error;
  std::future<Outcome> outcome;  ///< not valid if there is nothing to register
};

/// The sink's steps, and after them the pending ones as they are foreseen.
class ForeseenTrack final : public TrackSink {
 public:
  ForeseenTrack(const TrackSink& done, const std::deque<PendingStep>& pending) : done_(done), pending_(pending) {}

  [[nodiscard]] int size() const override { return done_.size() + static_cast<int>(pending_.size()); }
  [[nodiscard]] TrackFrame read(int step) const override {
    return step < done_.size() ? done_.read(step) : pending_[step - done_.size()].foreseen.value();
  }
  void append(const TrackFrame& /*frame*/) override { throw std::logic_error("a foreseen track is only read"); }

 private:
  const TrackSink& done_;
  const std::deque<PendingStep>& pending_;
};

void request_ahead(const Schedule& schedule, int first_step, FrameSupply& supply) {
  for (int step = first_step; step < std::min(schedule.steps(), first_step + supply.lead()); ++step) {
    if (schedule.is_sure_to_read(step)) supply.request(schedule.frame_of(step));
  }
}

class Tracker {
 public:
  Tracker(const Schedule& schedule, TrackSink& sink, FrameSupply& supply, Engine& engine, const TrackControl& control)
      : schedule_(schedule),
        sink_(sink),
        supply_(supply),
        engine_(engine),
        control_(control),
        judge_count_(engine.device().limits().concurrent_runs),
        judges_(judge_count_ > 1 ? judge_count_ : 0, 1) {}
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;
  ~Tracker() { drop_pending(); }

  std::map<std::string, double> run() {
    const std::stop_callback on_stop(control_.stop, [this] { stop_pending(); });
    while (sink_.size() < schedule_.steps() && !control_.stop.stop_requested())
      can_go_ahead() ? go_ahead() : settle_oldest();
    return seconds_;
  }

 private:
  [[nodiscard]] int next_step() const { return sink_.size() + static_cast<int>(pending_.size()); }

  [[nodiscard]] bool can_go_ahead() const {
    if (pending_.empty()) return true;
    const std::future<Outcome>& oldest = pending_.front().outcome;
    return judge_count_ > 1 && std::ssize(pending_) < 3 * judge_count_ && next_step() < schedule_.steps() &&
           pending_.back().foreseen && oldest.valid() && !is_ready(oldest);
  }

  void go_ahead() {
    request_ahead(schedule_, next_step(), supply_);
    PendingStep pending{schedule_.next_step(ForeseenTrack(sink_, pending_))};
    pending.foreseen = schedule_.settle(pending.step, {});
    if (pending.step.has_work()) {
      const Stopwatch waiting;
      const ReadyFrame& frame = supply_.get(pending.step.frame);
      seconds_["reading"] += waiting.seconds();
      pending.error = frame.error;
      if (frame.error.empty()) follow(frame, pending);
    }
    pending_.push_back(std::move(pending));
  }

  void follow(const ReadyFrame& frame, PendingStep& pending) {
    Scene scene{{}, frame.views};
    for (const TrackedObject& tracked : schedule_.objects()) scene.objects.push_back(tracked.object);
    Engine::Begun begun;
    const auto begin = [&] {
      begun = begin_step(engine_, scene, schedule_.settings(), pending.step.tasks, stop_token(), frame.xrays);
      pending.foreseen = schedule_.foresee(pending.step, begun.poses);
    };
    // Beside a GPU, idle workers that wait for more of a small loop would only take cores from the readers.
    judge_count_ > 1 ? with_cores(static_cast<int>(scene.objects.size()), begin) : begin();

    // Nothing can go on beside a step that cannot be foreseen, so it may have this thread and all cores.
    pending.outcome = pending.foreseen ? judges_.submit(std::move(begun.finish))
                                       : std::async(std::launch::deferred, std::move(begun.finish));
  }

  void settle_oldest() {
    PendingStep oldest = std::move(pending_.front());
    pending_.pop_front();
    const Outcome outcome = oldest.outcome.valid() ? oldest.outcome.get() : Outcome{};
    for (const auto& [stage, cost] : outcome.stages) seconds_[stage] += cost.seconds;
    if (control_.stop.stop_requested()) return;
    // The step is drawn up anew, as the frame that it took over may have been only foreseen, without its figures.
    TrackFrame frame = schedule_.settle(schedule_.next_step(sink_), outcome.objects, outcome.views);
    for (TrackPoint& point : frame) point.is_unread = oldest.step.has_work() ? !oldest.error.empty() : point.is_unread;
    if (oldest.foreseen && !lead_to_the_same(frame, *oldest.foreseen)) drop_pending();
    sink_.append(frame);
    supply_.release(oldest.step.frame);
    if (oldest.step.has_work() && control_.on_frame) control_.on_frame(oldest.step.frame, oldest.error);
  }

  std::stop_token stop_token() {
    const std::scoped_lock lock(stop_mutex_);
    if (control_.stop.stop_requested()) stopper_.request_stop();
    return stopper_.get_token();
  }

  void stop_pending() {
    const std::scoped_lock lock(stop_mutex_);
    std::exchange(stopper_, {}).request_stop();
  }

  /// Their work is stopped, and ends in its own time.
  void drop_pending() {
    stop_pending();
    pending_.clear();
  }

  const Schedule& schedule_;
  TrackSink& sink_;
  FrameSupply& supply_;
  Engine& engine_;
  const TrackControl& control_;
  int judge_count_;
  std::map<std::string, double> seconds_;
  std::mutex stop_mutex_;
  std::stop_source stopper_;  ///< for the pending steps
  std::deque<PendingStep> pending_;
  WorkQueue judges_;
};

}  // namespace

std::map<std::string, double> track(const Schedule& schedule, const FrameSource& source, TrackSink& sink,
                                    const std::function<Engine&()>& engine, const TrackControl& control) {
  FrameSupply supply(source, [&]() -> Device& { return engine().device(); });
  request_ahead(schedule, sink.size(), supply);
  return Tracker(schedule, sink, supply, engine(), control).run();
}

}  // namespace rayfit

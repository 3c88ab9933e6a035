#include "core/workflow/studies/capture_range.h"

#include <algorithm>
#include <map>

#include "core/base/statistics.h"
#include "core/io/formats/plot.h"
#include "core/io/table.h"
#include "core/io/text.h"
#include "core/state/motion.h"

namespace rayfit {

Trial measure_trial(const ObjectOutcome& found, const Rigid& truth, const Shape& shape, std::span<const View> views,
                    const CaptureOptions& options) {
  const Rigid& pose = found.world_from_volume;
  Trial trial{.object = found.name,
              .verdict = found.verdict,
              .mtre_mm = mean_distance(pose, truth, shape.points),
              .error_degrees = degrees_between(pose, truth)};
  trial.error_mm = views.size() == 1 ? projection_distance(pose, truth, shape, views) : trial.mtre_mm;
  trial.is_right = trial.error_mm < options.right_mm && trial.error_degrees < options.right_degrees;
  trial.axes_covered = 0;
  if (const std::optional<Uncertainty>& stated = found.evidence.uncertainty) {
    const Vec6 miss = step_between(pose, truth, pose.inverse() * stated->centre).cwiseAbs();
    trial.axes_covered =
        static_cast<int>((miss.head<3>().array() <= stated->shift_mm.array()).count() +
                         (degrees(1) * miss.tail<3>().array() <= stated->rotation_degrees.array()).count());
  }
  trial.coverage = *trial.axes_covered / 6.0;
  return trial;
}

Trial measure_points(const ObjectOutcome& found, std::size_t object, const TrialScene& staged,
                     const CaptureOptions& options) {
  Trial trial{.object = found.name, .verdict = found.verdict, .mtre_mm = std::nan(""), .error_degrees = std::nan("")};
  double count = 0;
  for (const auto& [label, point] : found.points) {
    for (const double error : staged.errors_of(object, label, point)) {
      trial.error_mm += error;
      trial.coverage += error <= point.radius_mm ? 1 : 0;
      ++count;
    }
  }
  trial.error_mm /= count;
  trial.coverage /= count;
  trial.is_right = trial.error_mm < options.right_mm;
  return trial;
}

std::vector<Trial> study_capture_range(Engine& engine, const Scene& scene, std::span<const Rigid> truths,
                                       const Settings& settings, const CaptureOptions& options,
                                       const std::stop_token& stop, const std::function<void()>& on_run) {
  std::vector<KnownObject> known;
  for (const Object& object : scene.objects) {
    known.push_back({truths[known.size()], survey_volume(*object.volume, settings.keep_couch).shape});
    if (known.back().shape.points.empty()) throw InputError(fmt::format("the volume of '{}' is empty", object.name));
  }
  Random random(settings.seed);
  std::vector<Trial> trials;
  int index = 0;
  for (const double distance : options.distances_mm) {
    for (int start = 0; start < options.starts; ++start, ++index) {
      TrialScene staged(scene, known, options.kind, index, random, options.other_volume);
      staged.set_initial_pose(distance == kNoInitialPose ? std::nullopt : std::optional(distance), random);
      Settings own = settings;
      if (distance == kNoInitialPose) own.seed += index;  // or they would all be the same trial
      const Outcome outcome = engine.run(staged.scene(), own, {.stop = stop, .diagnose = false});
      if (outcome.cancelled) return trials;
      for (std::size_t i = 0; i < truths.size(); ++i) {
        const ObjectOutcome& found = outcome.objects[i];
        Trial& trial =
            trials.emplace_back(staged.is_judged_by_points()
                                    ? measure_points(found, i, staged, options)
                                    : measure_trial(found, truths[i], known[i].shape, staged.scene().views, options));
        trial.is_right = trial.is_right && options.kind != TrialKind::wrong;
        trial.start_mm = distance;
        trial.seconds = outcome.seconds;
        trial.is_out_of_time = found.has(ReasonCode::out_of_time);
      }
      on_run();
    }
  }
  return trials;
}

std::vector<CaptureRow> summarise_trials(std::span<const Trial> trials) {
  std::map<double, std::vector<Trial>> by_distance;
  for (const Trial& trial : trials) by_distance[trial.start_mm].push_back(trial);
  std::vector<CaptureRow> rows;
  for (const auto& [distance, group] : by_distance) {
    CaptureRow row{.start_mm = distance, .trials = static_cast<int>(group.size())};
    std::vector<double> errors;
    std::vector<double> seconds;
    for (const Trial& trial : group) {
      seconds.push_back(trial.seconds);
      if (trial.verdict == Verdict::trusted) ++(trial.is_right ? row.trusted_right : row.trusted_wrong);
      if (!trial.is_right) continue;
      errors.push_back(trial.error_mm);
      row.coverage += trial.coverage;
    }
    row.right = static_cast<int>(errors.size());
    row.coverage = errors.empty() ? std::nan("") : row.coverage / row.right;
    row.median_error_mm = errors.empty() ? std::nan("") : median(errors);
    row.median_seconds = median(seconds);
    rows.push_back(row);
  }
  return rows;
}

std::string format_trials(std::span<const Trial> trials, TrialKind kind) {
  std::string table =
      "object,start_mm,verdict,right,error_mm,mtre_mm,error_degrees,axes_covered,seconds,rayfit_trials,kind,coverage\n";
  for (const Trial& trial : trials) {
    const std::string axes = trial.axes_covered ? std::to_string(*trial.axes_covered) : "nan";
    table += fmt::format("{},{},{},{:d},{:.4f},{:.4f},{:.4f},{},{:.4f},1,{},{:.3f}\n", csv_text(trial.object),
                         trial.start_mm, name_of(trial.verdict), trial.is_right, trial.error_mm, trial.mtre_mm,
                         trial.error_degrees, axes, trial.seconds, name_of(kind), trial.coverage);
  }
  return table;
}

std::string format_capture_rows(std::span<const CaptureRow> rows) {
  std::string table =
      "start_mm,trials,right,trusted_right,trusted_wrong,median_error_mm,coverage,median_seconds,rayfit_capture\n";
  for (const CaptureRow& row : rows) {
    table += fmt::format("{},{},{},{},{},{:.4f},{:.3f},{:.4f},1\n", row.start_mm, row.trials, row.right,
                         row.trusted_right, row.trusted_wrong, row.median_error_mm, row.coverage, row.median_seconds);
  }
  return table;
}

std::string format_capture_plot(std::span<const Trial> trials) {
  const bool has_initial_poses = trials.empty() || trials[0].start_mm != kNoInitialPose;
  const char* distance = has_initial_poses ? "Initial error (mm)" : "No initial pose";
  Plot rates{distance, "Share of trials (%)", {{"right"}, {"trusted but wrong"}, {"right and trusted"}}};
  for (const CaptureRow& row : summarise_trials(trials)) {
    const std::array counts{row.right, row.trusted_wrong, row.trusted_right};
    for (std::size_t k = 0; k < counts.size(); ++k)
      rates.curves[k].points.push_back({has_initial_poses ? row.start_mm : 0, 100.0 * counts[k] / row.trials});
  }
  Plot errors{distance, "log10 of the error (mm)", {{"trusted", {}, true}, {"not trusted", {}, true}}};
  for (const Trial& trial : trials) {
    if (std::isnan(trial.error_mm)) continue;
    errors.curves[trial.verdict == Verdict::trusted ? 0 : 1].points.push_back(
        {has_initial_poses ? trial.start_mm : 0, std::log10(std::max(trial.error_mm, 1e-3))});
  }
  return format_plots({rates, errors});
}

}  // namespace rayfit

#include "core/workflow/studies/capture_range.h"

#include <algorithm>
#include <map>
#include <numeric>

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

Trial measure_spoilt(const ObjectOutcome& found, const SpoiltScene& staged, const CaptureOptions& options) {
  Trial trial{.object = found.name, .verdict = found.verdict, .mtre_mm = std::nan(""), .error_degrees = std::nan("")};
  const std::vector<double> errors = staged.errors_of(found);
  const auto count = static_cast<double>(errors.size());
  trial.error_mm = std::reduce(errors.begin(), errors.end()) / count;
  trial.is_right = trial.error_mm < options.right_mm;
  trial.coverage = found.points.empty() && trial.error_mm <= found.error_bound_mm() ? 1 : 0;
  auto error = errors.begin();
  for (const auto& [label, point] : found.points) trial.coverage += *error++ <= point.radius_mm ? 1 / count : 0;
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
      const std::optional<double> start_mm = distance == kNoInitialPose ? std::nullopt : std::optional(distance);
      const auto run = [&](const Scene& staged, TrialKind kind,
                           const std::function<Trial(const Outcome&, std::size_t)>& measure) {
        Settings own = settings;
        if (!start_mm) own.seed += index;  // or they would all be the same trial
        const Outcome outcome = engine.run(staged, own, {.stop = stop, .diagnose = false});
        for (std::size_t i = 0; i < truths.size() && !outcome.cancelled; ++i) {
          const ObjectOutcome& found = outcome.objects[i];
          Trial& trial = trials.emplace_back(measure(outcome, i));
          trial.is_right = trial.is_right && kind != TrialKind::wrong;
          trial.start_mm = distance;
          trial.seconds = outcome.seconds;
          trial.is_out_of_time = found.has(ReasonCode::out_of_time);
          trial.kind = kind;
          trial.names_points = !found.points.empty();
          if (!trial.axes_covered || staged.objects[i].targets().empty()) trial.bound_mm = found.error_bound_mm();
        }
      };
      if (is_spoilt(options.kind)) {
        const SpoiltScene staged(engine.device(), scene, known[0], options.kind, start, start_mm, random);
        run(staged.scene(), staged.kind(),
            [&](const Outcome& outcome, std::size_t) { return measure_spoilt(outcome.objects[0], staged, options); });
      } else {
        TrialScene staged(scene, known, options.kind, index, random, options.other_volume);
        staged.set_initial_pose(start_mm, random);
        run(staged.scene(), options.kind, [&](const Outcome& outcome, std::size_t i) {
          if (staged.is_judged_by_points()) return measure_points(outcome.objects[i], i, staged, options);
          // Which way a scout's beam runs is known only now.
          std::vector<View> views = staged.scene().views;
          for (std::size_t k = 0; k < views.size(); ++k) views[k].camera = outcome.views[k].camera;
          return measure_trial(outcome.objects[i], truths[i], known[i].shape, views, options);
        });
      }
      if (stop.stop_requested()) return trials;
      on_run();
    }
  }
  return trials;
}

std::vector<CaptureRow> summarise_trials(std::span<const Trial> trials) {
  std::map<std::pair<double, TrialKind>, std::vector<Trial>> groups;
  for (const Trial& trial : trials) {
    groups[{trial.start_mm, trial.kind}].push_back(trial);
    if (trials.size() > 1 && trials[0].kind != trials[1].kind)
      groups[{trial.start_mm, TrialKind::spoilt}].push_back(trial);
  }
  std::vector<CaptureRow> rows;
  for (const auto& [key, group] : groups) {
    CaptureRow row{.start_mm = key.first, .trials = static_cast<int>(group.size()), .kind = key.second};
    std::vector<double> errors;
    std::vector<double> seconds;
    int with_bound = 0;
    for (const Trial& trial : group) {
      seconds.push_back(trial.seconds);
      if (trial.verdict == Verdict::trusted && !std::isnan(trial.bound_mm)) {
        ++with_bound;
        row.bounded += trial.error_mm <= trial.bound_mm ? 1 : 0;
      }
      if (trial.verdict == Verdict::trusted) ++(trial.is_right ? row.trusted_right : row.trusted_wrong);
      if (!trial.is_right) continue;
      errors.push_back(trial.error_mm);
      row.coverage += trial.coverage;
    }
    row.right = static_cast<int>(errors.size());
    row.coverage = errors.empty() ? std::nan("") : row.coverage / row.right;
    row.median_error_mm = errors.empty() ? std::nan("") : median(errors);
    row.median_seconds = median(seconds);
    row.bounded = with_bound == 0 ? std::nan("") : row.bounded / with_bound;
    rows.push_back(row);
  }
  return rows;
}

std::string format_trials(std::span<const Trial> trials) {
  std::string table =
      "object,start_mm,verdict,right,error_mm,mtre_mm,error_degrees,axes_covered,seconds,rayfit_trials,kind,coverage,"
      "error_bound_mm,names_points\n";
  for (const Trial& trial : trials) {
    const std::string axes = trial.axes_covered ? std::to_string(*trial.axes_covered) : "nan";
    table += fmt::format("{},{},{},{:d},{:.4f},{:.4f},{:.4f},{},{:.4f},1,{},{:.3f},{:.4f},{:d}\n",
                         csv_text(trial.object), trial.start_mm, name_of(trial.verdict), trial.is_right, trial.error_mm,
                         trial.mtre_mm, trial.error_degrees, axes, trial.seconds, name_of(trial.kind), trial.coverage,
                         trial.bound_mm, trial.names_points);
  }
  return table;
}

std::string format_capture_rows(std::span<const CaptureRow> rows) {
  std::string table =
      "start_mm,trials,right,trusted_right,trusted_wrong,median_error_mm,coverage,median_seconds,rayfit_capture,kind,"
      "bounded\n";
  for (const CaptureRow& row : rows) {
    table += fmt::format("{},{},{},{},{},{:.4f},{:.3f},{:.4f},1,{},{:.3f}\n", row.start_mm, row.trials, row.right,
                         row.trusted_right, row.trusted_wrong, row.median_error_mm, row.coverage, row.median_seconds,
                         name_of(row.kind), row.bounded);
  }
  return table;
}

std::string format_capture_plot(std::span<const Trial> trials) {
  const bool has_initial_poses = trials.empty() || trials[0].start_mm != kNoInitialPose;
  const char* distance = has_initial_poses ? "Initial error (mm)" : "No initial pose";
  Plot rates{distance, "Share of trials (%)", {{"right"}, {"trusted but wrong"}, {"right and trusted"}}};
  std::vector<Trial> alike(trials.begin(), trials.end());
  for (Trial& trial : alike) trial.kind = {};
  for (const CaptureRow& row : summarise_trials(alike)) {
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

std::string format_bound_plot(std::span<const Trial> trials) {
  constexpr double kLeastMm = 0.01;
  constexpr double kMostMm = 100;
  const auto decades_of = [&](double mm) { return std::log10(std::clamp(mm, kLeastMm, kMostMm)); };
  Plot plot{"Stated bound (mm)",
            "True error (mm)",
            {{"trusted", {}, true}, {"not trusted", {}, true}, {"error = bound"}},
            true};
  for (const Trial& trial : trials) {
    if (std::isnan(trial.bound_mm + trial.error_mm)) continue;
    plot.curves[trial.verdict == Verdict::trusted ? 0 : 1].points.push_back(
        {decades_of(trial.bound_mm), decades_of(trial.error_mm)});
    plot.curves[2].points.push_back({decades_of(trial.bound_mm), decades_of(trial.bound_mm)});
  }
  std::vector<std::array<double, 2>>& line = plot.curves[2].points;
  if (!line.empty()) line = {std::ranges::min(line), std::ranges::max(line)};
  return format_plots({plot});
}

}  // namespace rayfit

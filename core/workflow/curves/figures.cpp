#include "core/workflow/curves/figures.h"

#include <fmt/ranges.h>

#include <cmath>
#include <utility>

#include "core/case/provenance.h"
#include "core/io/formats/plot.h"
#include "core/io/output.h"

namespace rayfit {
namespace {

/// What a plot runs along.
struct Abscissa {
  std::string label;
  std::vector<double> values;
  std::vector<Verdict> verdicts;  ///< may be empty
};

Abscissa abscissa_of(const Curves& curves, const std::string& against) {
  if (against == "frame") return {"Frame", {curves.frames.begin(), curves.frames.end()}};
  if (against == "time") {
    if (!curves.has_times()) throw InputError("its frames have no times; plot it against the frame");
    return {"Time (s)", curves.seconds};
  }
  const Curves::Found found = curves.find(against);
  return {found.subject.label_of(found.quantity), found.quantity.values, found.subject.verdicts};
}

/// Of a long track it keeps a few thousand points, but hides no doubt and no gap among those that it leaves out.
Curve curve_along(const Abscissa& along, const std::string& name, const CurveSet& subject, const Quantity& quantity) {
  const std::size_t stride = 1 + along.values.size() / 3000;
  const auto verdict_at = [&](std::size_t row) {
    if (!std::isfinite(along.values[row] + quantity.values[row])) return Verdict::failed;
    return std::max(subject.verdicts[row], along.verdicts.empty() ? Verdict::trusted : along.verdicts[row]);
  };
  Curve curve{name};
  for (std::size_t first = 0; first < along.values.size(); first += stride) {
    std::size_t row = first;
    for (std::size_t other = first; other < std::min(first + stride, along.values.size()); ++other)
      row = verdict_at(other) > verdict_at(row) ? other : row;
    curve.points.push_back({along.values[row], verdict_at(row) == Verdict::failed ? NAN : quantity.values[row]});
    curve.doubts.push_back(verdict_at(row) == Verdict::doubtful);
  }
  return curve;
}

/// They are doubtful if the record beside them shows that their files have changed.
Curves read_current_curves(const Path& file, Warnings& warnings) {
  Curves curves = read_curves(file);
  const Path folder = file.parent_path();
  const std::optional<Case> measured =
      file == curves_file(folder) ? recorded_case(curves_record_file(folder)) : std::nullopt;
  const std::optional<Diagnostic> changed = measured ? changes_since(*measured) : std::nullopt;
  if (!changed) return curves;
  warnings.push_back(Diagnostic(Code::inputs_changed, changed->cause + " Its curves are marked as doubtful.").in(file));
  for (CurveSet& subject : curves.subjects) std::ranges::replace(subject.verdicts, Verdict::trusted, Verdict::doubtful);
  return curves;
}

}  // namespace

std::string overview_of(const Curves& curves) {
  const Abscissa along = abscissa_of(curves, curves.has_times() ? "time" : "frame");
  std::vector<Plot> plots;
  for (const CurveSet& subject : curves.subjects) {
    for (const std::span<const Quantity> group : subject.groups()) {
      // The points of contact have a figure of their own.
      if (group[0].group.find(',') != std::string::npos) continue;
      Plot& plot = plots.emplace_back(
          Plot{along.label, fmt::format("{}, {} ({})", subject.name, group[0].group, group[0].unit)});
      for (const Quantity& quantity : group)
        plot.curves.push_back(curve_along(along, quantity.name, subject, quantity));
    }
  }
  return format_plots(plots);
}

Warnings run_figure_job(const FigureRequest& request, const Curves* unsaved) {
  std::vector<Path> files;
  std::vector<Curves> trials;
  Warnings warnings;
  if (unsaved != nullptr) trials.push_back(*unsaved);
  for (const Path& given : request.trials)
    trials.push_back(
        read_current_curves(files.emplace_back(is_directory(given) ? curves_file(given) : given), warnings));
  if (trials.empty() || request.curves.empty()) throw InputError("a figure needs a trial and a curve");
  if (!request.labels.empty() && request.labels.size() != trials.size())
    throw InputError(fmt::format("there are {} labels for {} trials", request.labels.size(), trials.size()));
  if (extension_of(request.output) != ".svg") refuse(request.output, "a figure is written as .svg");
  const std::string against = !request.against.empty()                          ? request.against
                              : std::ranges::all_of(trials, &Curves::has_times) ? "time"
                                                                                : "frame";

  std::vector<Plot> plots;
  const auto add_trial = [&](std::size_t trial) {
    const Abscissa along = abscissa_of(trials[trial], against);
    std::string unit_before;
    for (std::size_t k = 0; k < request.curves.size(); ++k) {
      const Curves::Found found = trials[trial].find(request.curves[k]);
      const bool joins = trials.size() == 1 && std::exchange(unit_before, found.quantity.unit) == found.quantity.unit;
      if (trial == 0 && !joins) plots.push_back({along.label, found.subject.label_of(found.quantity)});
      if (joins) plots.back().y_label = found.quantity.unit;
      // A folder is often named for the patient, so it lends no name.
      const std::string name = trials.size() == 1       ? fmt::format("{} {}", found.subject.name, found.quantity.name)
                               : request.labels.empty() ? fmt::format("trial {}", trial + 1)
                                                        : request.labels[trial];
      (trials.size() == 1 ? plots.back() : plots[k])
          .curves.push_back(curve_along(along, name, found.subject, found.quantity));
    }
  };
  const std::size_t first_read = trials.size() - files.size();
  for (std::size_t trial = 0; trial < trials.size(); ++trial)
    naming(trial < first_read ? Path() : files[trial - first_read], [&] { add_trial(trial); });

  Outputs outputs("plot", files);
  outputs.claim(request.output);
  outputs.write(request.output, format_plots(plots));
  std::string job = fmt::format("{} {}", fmt::join(request.curves, " "), against);
  for (const Path& file : files) job += ' ' + absolute(file).string();
  std::ranges::move(outputs.commit(job), std::back_inserter(warnings));
  return warnings;
}

}  // namespace rayfit

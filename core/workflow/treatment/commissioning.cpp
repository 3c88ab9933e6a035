#include "core/workflow/treatment/commissioning.h"

#include "core/case/case_file.h"
#include "core/case/couch_correction.h"
#include "core/case/export_folder.h"
#include "core/io/dicom/tags.h"
#include "core/io/formats/pdf.h"
#include "core/io/table.h"
#include "core/io/text.h"
#include "core/markers/ball.h"
#include "core/markers/marker_view.h"
#include "core/workflow/register_job.h"
#include "core/workflow/treatment/commissioning_files.h"

namespace rayfit {
namespace {

constexpr double kScaleOverMm = 100;

/// By the names of the sets. Axes that have no column were not moved.
std::map<std::string, Vec6> read_applied(const Path& file, std::span<const ImageSet> sets) {
  return naming(file, [&] {
    const std::vector<TableRow> rows = parse_table(read_text(file));
    std::vector<std::string> known{"fraction"};
    for (const CouchAxis& axis : kCouchAxes) known.push_back(fmt::format("{}_{}", axis.name, axis.unit));
    if (rows.size() < 2 || !rows[0].find({"fraction"}))
      throw InputError(R"(expected a header with the column "fraction", and a row for each shift)");
    for (const std::string& column : rows[0].cells) {
      if (!column.empty() && std::ranges::count(known, lower_case(column)) == 0 &&
          !lower_case(column).starts_with("note"))
        throw InputError(fmt::format(R"(unknown column "{}"; {})", column, suggestion_for(lower_case(column), known)));
      if (!column.empty() && std::ranges::count(rows[0].cells, lower_case(column), lower_case) > 1)
        throw InputError(fmt::format(R"(the column "{}" stands twice)", column));
    }
    std::map<std::string, Vec6> applied;
    for (const TableRow& row : std::span(rows).subspan(1)) {
      if (row.cells.size() > rows[0].cells.size())
        throw InputError(fmt::format("line {}: it has more cells than there are columns", row.line));
      const std::string name = row.cell_under(rows[0], {"fraction"});
      const auto is_named = [&](const ImageSet& set) { return set.name.starts_with(name); };
      if (const auto count = std::ranges::count_if(sets, is_named); count != 1)
        throw InputError(
            fmt::format("line {}: '{}' begins the names of {} sets of images, and must begin just one's, such as {}",
                        row.line, name, count, sets.back().name));
      Vec6 values = Vec6::Zero();
      for (int axis = 0; axis < 6; ++axis) {
        if (const std::optional<std::size_t> column = rows[0].find({known[1 + axis]});
            column && !row.cell(*column).empty())
          values[axis] = row.number(*column);
      }
      if (!applied.emplace(std::ranges::find_if(sets, is_named)->name, values).second)
        throw InputError(fmt::format("line {}: '{}' stands twice", row.line, name));
    }
    for (const ImageSet& set : sets.subspan(1)) {
      if (!applied.contains(set.name)) throw InputError(fmt::format("it has no row for {}", set.name));
    }
    return applied;
  });
}

class Commissioner {
 public:
  Commissioner(const CommissioningRequest& request, const EngineSource& engine) : request_(request), engine_(engine) {
    done_.is_stereotactic = request.is_stereotactic;
  }

  Commissioning run() {
    std::optional<ExportFolder> phantom;
    const std::vector<ImageSet> sets =
        request_.phantom.empty() ? std::vector<ImageSet>() : phantom.emplace(request_.phantom).sets();
    std::vector<Path> read{request_.applied};
    std::vector<Case> cases;
    for (const ImageSet& set : sets) {
      Case& input = cases.emplace_back(phantom.value().case_of(request_.common, set.images));
      input.radiotherapy.value().is_simultaneous = true;
      input.radiotherapy.value().couch_axes = 6;
      std::ranges::copy(input_files(input), std::back_inserter(read));
    }
    if (!request_.applied.empty()) applied_ = read_applied(request_.applied, sets);
    Headers of_ball;
    for (const ImageSet& set : request_.ball.empty() ? std::vector<ImageSet>() : ExportFolder(request_.ball).sets()) {
      if (!of_ball.empty() && !are_of_one_fraction(*of_ball.back(), *set.images[0]))
        refuse(request_.ball, "it holds images of several days or plans, from {} on; a ball's must be of one set-up",
               set.name);
      of_ball.insert(of_ball.end(), set.images.begin(), set.images.end());
    }
    for (const Header& image : of_ball) read.push_back(image->path());
    Outputs outputs("commission", read);
    std::vector<Path> files{request_.folder / "commissioning.json", request_.folder / "commissioning.html"};
    if (request_.writes_pdf) require_page_writer(files.emplace_back(request_.folder / "commissioning.pdf"));
    if (!request_.folder.empty()) {
      outputs.claim_in(request_.folder, files);
      outputs.reserve(request_.folder);
    }

    if (!of_ball.empty()) check_ball(of_ball);
    for (std::size_t i = 0; i < sets.size() && !request_.stop.stop_requested(); ++i) check_set(sets[i].name, cases[i]);
    done_.is_stopped = request_.stop.stop_requested();
    if (request_.folder.empty()) return done_;
    outputs.write(files[0], format_json(commissioning_json(done_)));
    for (const Path& file : std::span(files).subspan(1)) write_page(outputs, file, commissioning_page(done_));
    if (!request_.writes_pdf) outputs.retire(request_.folder / "commissioning.pdf");
    for (const Diagnostic& notice : outputs.commit(job_, done_.is_stopped ? Extent::stopped : Extent::whole))
      done_.findings.warn(notice);
    return done_;
  }

 private:
  [[nodiscard]] double tolerance(int axis) const { return (axis < 3 ? 2.0 : 1.0) / (request_.is_stereotactic ? 2 : 1); }

  void meet(const std::string& machine) {
    if (!machine.empty() && std::ranges::count(done_.machines, machine) == 0) done_.machines.push_back(machine);
  }

  void check_set(const std::string& name, const Case& input) {
    Registered now = run_register_job(read_inputs(input, cache_), {.control = {.stop = request_.stop}}, engine_());
    job_ += data_fingerprint(input, now.hashes);
    meet(now.loaded.record.machine);
    for (const Diagnostic& warning : now.loaded.warnings) done_.findings.warn(warning);
    const ObjectOutcome& found = now.outcome.objects[0];
    if (found.verdict != Verdict::trusted && !found.reasons.empty())
      done_.findings.warn(
          fmt::format("The match of {} is {}: {}", name, name_of(found.verdict), found.reasons[0].text));
    if (!now.loaded.plan) refuse(Code::no_isocentre, request_.phantom, "the planned set-up of {} is not known", name);
    if (baseline_) return check_shift(name, *baseline_, now);
    done_.findings.assumptions = now.loaded.assumptions;
    check_expected(name, now);
    check_scales(name, now);
    baseline_.emplace(std::move(now));
  }

  static std::optional<Correction> trusted_correction(const Registered& done) {
    const std::optional<Correction> correction = done.result().correction(0);
    return correction && correction->is_trusted && correction->half_widths ? correction : std::nullopt;
  }

  void check_expected(const std::string& name, const Registered& done) {
    const std::optional<Vec6>& expected = done.input.radiotherapy.value().expected;
    const std::optional<Correction> correction = trusted_correction(done);
    for (int axis = 0; expected && axis < 6; ++axis)
      done_.checks.push_back({CheckKind::expected, name, kCouchAxes[axis].name, kCouchAxes[axis].unit,
                              (*expected)[axis], correction ? correction->values[axis] : std::nullopt,
                              correction ? correction->half_widths.value()[axis] : 0, tolerance(axis)});
  }

  [[nodiscard]] Vec6 applied_between(const std::string& name, const Registered& first, const Registered& now) const {
    if (!applied_.empty())
      return applied_.at(name) -
             (applied_.size() > 1 && applied_.begin()->first == first_name_ ? applied_.begin()->second : Vec6::Zero());
    Vec6 applied = Vec6::Zero();
    for (int axis = 0; axis < 6; ++axis) {
      const std::optional<double>& before = first.loaded.record.readouts[axis];
      const std::optional<double>& after = now.loaded.record.readouts[axis];
      if (axis < 3 && !(before && after))
        refuse(request_.phantom,
               "the images of {} give no {} read-out of the couch, so the applied shifts need a table", name,
               kCouchAxes[axis].name);
      if (before && after) applied[axis] = *after - *before;
    }
    return applied;
  }

  void check_shift(const std::string& name, const Registered& first, const Registered& now) {
    Vec6 applied = applied_between(name, first, now);
    for (double& degrees : applied.tail<3>()) degrees = std::remainder(degrees, 360);
    const std::optional<Correction> before = trusted_correction(first);
    const std::optional<Correction> after = trusted_correction(now);
    // The couch's motion is the correction of a patient who needs just that motion.
    const TreatmentSetUp& plan = first.loaded.plan.value();
    const Rigid motion =
        now.outcome.objects[0].world_from_volume * first.outcome.objects[0].world_from_volume.inverse();
    const Vec6 measured = couch_correction(plan, motion.inverse() * plan.room_from_volume()).values();
    for (int axis = 0; axis < 6; ++axis) {
      MachineCheck& check =
          done_.checks.emplace_back(MachineCheck{CheckKind::shift, name, kCouchAxes[axis].name, kCouchAxes[axis].unit,
                                                 applied[axis], std::nullopt, 0, tolerance(axis)});
      if (!before || !after || !before->values[axis] || !after->values[axis]) continue;
      check.measured = measured[axis];
      check.half_width = std::hypot(before->half_widths.value()[axis], after->half_widths.value()[axis]);
    }
  }

  /// By how large the phantom looks in one view, at the distance that the other views give it.
  void check_scales(const std::string& name, const Registered& done) {
    first_name_ = name;
    const ObjectOutcome& found = done.outcome.objects[0];
    for (std::size_t view = 0; view < done.outcome.views.size(); ++view) {
      MachineCheck& check = done_.checks.emplace_back(MachineCheck{
          CheckKind::scale, name,
          fmt::format("gantry {:g}",
                      DicomFile(done.input.views[view].image.value().path()).number(tag::kGantryAngle).value_or(0)),
          "mm", kScaleOverMm, std::nullopt, HUGE_VAL, tolerance(0)});
      if (found.verdict == Verdict::failed || found.evidence.depth_is_weak) continue;
      const auto offer = [&](double scale, double half_width) {
        if (kScaleOverMm * half_width < check.half_width)
          std::tie(check.measured, check.half_width) = std::pair(kScaleOverMm * scale, kScaleOverMm * half_width);
      };
      const Camera& camera = done.outcome.views[view].camera;
      const std::optional<MarkerEvidence>& markers = found.evidence.markers;
      if (markers && are_markers_sure(*markers, HUGE_VAL))
        std::apply(offer, scale_by_markers(*markers, done.loaded.scene.objects[0].markers, camera, view));

      const Rigid pose = markers && markers->bone ? markers->bone->world_from_volume : found.world_from_volume;
      const Object& whole = done.loaded.scene.objects[0];
      const Scene alone{{{whole.name, whole.volume, pose}},
                        {as_used(done.loaded.scene.views[view], done.outcome.views[view])}};
      const ObjectOutcome own = engine_().run(alone, {}, {.stop = request_.stop}).objects[0];
      if (own.verdict != Verdict::trusted) continue;
      const Uncertainty& within = own.evidence.uncertainty.value();
      const double depth = camera.depth(within.centre);
      offer(camera.depth(pose * (own.world_from_volume.inverse() * within.centre)) / depth, within.depth_mm / depth);
    }
  }

  /// With the half-width of its interval.
  static std::pair<double, double> scale_by_markers(const MarkerEvidence& found, const Markers& markers,
                                                    const Camera& camera, std::size_t view) {
    Eigen::Matrix2Xd seen(2, 0);
    Eigen::Matrix2Xd placed(2, 0);
    double error_mm = 0;
    for (std::size_t i = 0; i < found.each.size(); ++i) {
      const std::optional<Vec2>& pixel = found.each[i].pixels[view];
      if (!pixel) continue;
      const Vec3 place = found.world_from_volume * markers.all[i].place;
      const Vec2 pixel_mm = camera.pixel_size(camera.depth(Vec3::Zero()));
      for (const auto& [all, own] : {std::pair(&seen, *pixel), std::pair(&placed, camera.project(place))}) {
        all->conservativeResize(2, all->cols() + 1);
        all->rightCols<1>() = own.cwiseProduct(pixel_mm);
      }
      error_mm = std::max(error_mm, markers.all[i].error_mm);
    }
    if (seen.cols() < 2) return {1, HUGE_VAL};
    placed.colwise() -= placed.rowwise().mean().eval();
    return {seen.cwiseProduct(placed).sum() / placed.squaredNorm(),
            Uncertainty::kDeviations * error_mm / placed.norm()};
  }

  void check_ball(const Headers& images) {
    constexpr double kReachMm = 15;
    const Markers ball{{{}}, request_.ball_mm, request_.ball_mm};
    std::vector<SightLine> lines;
    std::vector<double> variances;
    for (const Header& image : images) {
      job_ += hash_files({image->path()});
      meet(machine_of(*image));
      const LoadedView read = ViewReader({.image = image->path()}, 0, "ball").read();
      MachineCheck& check = done_.checks.emplace_back(
          MachineCheck{CheckKind::ball, image->date_and_time(),
                       fmt::format("gantry {:g}", image->number(tag::kGantryAngle).value_or(0)), "mm", 0, std::nullopt,
                       0, tolerance(0)});
      const MarkerView view(read.view, ball, std::array{Vec3(0, 0, 0)}, kReachMm);
      const std::vector<MarkerSpot>& spots = view.spots();
      for (const std::string& conflict : read.calibration.conflicts)
        done_.findings.warn(fmt::format("At {}, {}", check.what, conflict));
      const Camera& camera = read.view.camera;
      const std::optional<Vec2> pixel =
          spots.empty() || spots[0].chance > 0.1
              ? std::nullopt
              : middle_of_ball(*read.view.image, camera, -view.line_of(view.fitted(0)).offset_of(Vec3::Zero()),
                               request_.ball_mm);
      if (!pixel) {
        done_.findings.warn(
            fmt::format("The image at {} shows no single ball of {:g} mm within {:g} mm of the isocentre.", check.what,
                        request_.ball_mm, kReachMm));
      } else if (read.calibration.conflicts.empty()) {
        const double error_mm =
            std::hypot(0.15 * camera.pixel_size(camera.depth(Vec3::Zero())).maxCoeff(), 0.02 * request_.ball_mm);
        check.measured = lines.emplace_back(SightLine{camera.source(), camera.ray(*pixel).normalized()})
                             .offset_of(Vec3::Zero())
                             .norm();
        check.half_width = Uncertainty::kDeviations * error_mm;
        variances.push_back(error_mm * error_mm);
      }
    }
    const std::optional<Crossing> crossing = triangulate(lines, variances);
    if (!crossing) {
      done_.findings.warn("The ball's position in the room needs two images of it at an angle to each other.");
      done_.checks.push_back({CheckKind::ball, "all images", "distance", "mm", 0, std::nullopt, 0, tolerance(0)});
      return;
    }
    // The imager sags differently at each angle, which scatters the rays.
    double squares = 0;
    for (std::size_t i = 0; i < lines.size(); ++i)
      squares += lines[i].offset_of(crossing->place).squaredNorm() / variances[i];
    const Mat3 covariance = std::max(1.0, squares / (2 * static_cast<double>(lines.size()) - 3)) * crossing->covariance;
    for (int axis = 0; axis < 3; ++axis)
      done_.checks.push_back({CheckKind::ball, "all images", kCouchAxes[axis].name, "mm", 0, crossing->place[axis],
                              Uncertainty::kDeviations * std::sqrt(covariance(axis, axis)), tolerance(0)});
    done_.checks.push_back({CheckKind::ball, "all images", "distance", "mm", 0, crossing->place.norm(),
                            Uncertainty::kDeviations * std::sqrt(covariance.diagonal().maxCoeff()), tolerance(0)});
  }

  const CommissioningRequest& request_;
  const EngineSource& engine_;
  InputCache cache_;
  std::map<std::string, Vec6> applied_;
  std::optional<Registered> baseline_;
  std::string first_name_;
  std::string job_;
  Commissioning done_;
};

}  // namespace

CheckState MachineCheck::state() const {
  if (!measured) return CheckState::unsure;
  const double error = std::abs(*measured - nominal);
  return error > tolerance                 ? CheckState::failed
         : error + half_width <= tolerance ? CheckState::passed
                                           : CheckState::unsure;
}

CheckState Commissioning::state() const {
  CheckState worst = is_stopped ? CheckState::unsure : CheckState::passed;
  for (const MachineCheck& check : checks) worst = std::max(worst, check.state());
  return worst;
}

std::string Commissioning::conclusion() const {
  const auto count_of = [&](CheckState own) { return std::ranges::count(checks, own, &MachineCheck::state); };
  const std::string limits =
      fmt::format("TG-142's tolerances for {}", is_stereotactic ? "SRS and SBRT" : "machines without SRS or SBRT");
  if (state() == CheckState::passed) return fmt::format("All {} checks are within {}.", checks.size(), limits);
  return fmt::format("Of {} checks, {} are OUTSIDE {}, and {} cannot tell.{}", checks.size(),
                     count_of(CheckState::failed), limits, count_of(CheckState::unsure),
                     is_stopped ? " The run was stopped before the last." : "");
}

Commissioning run_commissioning_job(const CommissioningRequest& request, const EngineSource& engine) {
  if (request.phantom.empty() && request.ball.empty())
    throw InputError("commissioning needs a phantom's export, or a ball bearing's images");
  if (request.phantom.empty() && (!request.applied.empty() || gives_anything(request.common)))
    throw InputError("applied shifts, a CT and a plan's values are for a phantom's export");
  if (!(request.ball_mm >= 0.5 && request.ball_mm <= 20))
    throw InputError(fmt::format("a ball is from 0.5 to 20 mm wide, not {}", request.ball_mm));
  return Commissioner(request, engine).run();
}

}  // namespace rayfit

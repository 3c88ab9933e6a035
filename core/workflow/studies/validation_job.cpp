#include "core/workflow/studies/validation_job.h"

#include <fmt/ranges.h>

#include "core/base/version.h"
#include "core/case/case_json.h"
#include "core/case/scouted_cts.h"
#include "core/io/output.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

std::string name_of_views(std::span<const View> views) {
  std::vector<std::string> names;
  for (const View& view : views) {
    const Vec3 beam = view.camera.axis().cwiseAbs();
    names.emplace_back(beam.y() > 0.9 ? "frontal" : beam.x() > 0.9 ? "lateral" : "oblique");
  }
  std::ranges::sort(names);
  return fmt::format("{}", fmt::join(names, "+"));
}

/// Scouts of one Frame of Reference may be of other parts of the body than the CT.
bool shows(const View& view, const Shape& shape) {
  constexpr std::size_t kLeastPart = 4;
  return kLeastPart * std::ranges::count_if(shape.points, [&](const Vec3& point) { return view.camera.sees(point); }) >
         shape.points.size();
}

class CtStudy {
 public:
  CtStudy(const ValidationRequest& request, const EngineSource& engine, const ScoutedCt& ct)
      : request_(request), engine_(engine), ct_(ct) {
    noting_errors([&] { try_scouts(); });
  }

  [[nodiscard]] const std::vector<ValidationRow>& rows() const { return rows_; }

 private:
  void try_scouts() {
    const Case input = with_settings(ct_.as_case(), request_.settings);
    std::vector<View> views;
    std::vector<Path> files;
    for (const Path& scout : ct_.scouts) {
      noting_errors([&] {
        const Scene scene = scene_of(input, {scout});
        if (!shows(scene.views[0], survey_volume(*scene.objects[0].volume, false).shape)) return;
        measure(scene, input.settings);
        views.push_back(scene.views[0]);
        files.push_back(scout);
      });
    }
    if (rows_.empty()) rows_.push_back({.scanner = ct_.scanner, .error = "not-in-view"});
    if (!where_views_cross(views)) return;
    const auto [first, second] = widest_pair(views);
    measure(scene_of(input, {files[first], files[second]}), input.settings);
  }

  Scene scene_of(Case input, const std::vector<Path>& scouts) {
    for (const Path& scout : scouts) input.views.push_back({.image = scout});
    return load_case(input, volumes_).scene;
  }

  void measure(const Scene& scene, const Settings& settings) {
    if (request_.stop.stop_requested()) return;
    for (const Trial& trial : study_capture_range(engine_(), scene, std::array{Rigid::Identity()}, settings,
                                                  request_.trials, request_.stop, [] {}))
      rows_.push_back(
          {0, ct_.scanner, scene.objects[0].volume->spacing().maxCoeff(), name_of_views(scene.views), trial});
  }

  /// A message may name files, so only its code is kept.
  void noting_errors(const std::function<void()>& work) {
    try {
      work();
    } catch (const InputError& error) {
      if (diagnostic_of(error).code == Code::no_device) throw;
      rows_.push_back({.scanner = ct_.scanner, .error = name_of(diagnostic_of(error).code)});
      if (request_.on_warnings) request_.on_warnings({diagnostic_of(error)});
    }
  }

  const ValidationRequest& request_;
  const EngineSource& engine_;
  const ScoutedCt& ct_;
  VolumeCache volumes_;
  std::vector<ValidationRow> rows_;
};

std::optional<std::vector<ValidationRow>> stored_rows(const Path& file) {
  if (!exists(file)) return std::nullopt;
  return naming(file, [&] { return parse_validation_table(read_text(file)); });
}

}  // namespace

ValidationSummary run_validation_job(const ValidationRequest& request, const EngineSource& engine) {
  const auto tell = [&](const Warnings& warnings) {
    if (request.on_warnings && !warnings.empty()) request.on_warnings(warnings);
  };
  const Settings settings = with_settings(Case{}, request.settings).settings;
  settings.validate();
  if (settings.needs_start())
    throw InputError("some trials have no initial pose, so they cannot take bounds, locked axes or a search near one");
  const Path table = request.folder / "validation.csv";
  const Path page = request.folder / "index.html";
  Outputs published("validate");
  published.claim_in(request.folder, {table, page});

  Warnings warnings;
  const std::vector<ScoutedCt> cts = find_scouted_cts(request.trees, warnings);
  tell(warnings);
  if (cts.empty()) refuse(request.trees.at(0), "found no CT with a scout view (a LOCALIZER) in its Frame of Reference");
  const CaptureOptions& trials = request.trials;
  const std::string job = fmt::format("{} {} {} {} {}", kVersion, request.settings.dump(),
                                      fmt::join(trials.distances_mm, ","), trials.starts, trials.right_mm);
  const auto part_of = [&](const ScoutedCt& ct) {
    return request.folder / "parts" / (hash_bytes(ct.key + job) + ".csv");
  };

  const std::size_t own = (cts.size() + request.shard.count - 1 - request.shard.index) / request.shard.count;
  for (std::size_t i = request.shard.index; i < cts.size(); i += request.shard.count) {
    const Path part = part_of(cts[i]);
    const std::optional<std::vector<ValidationRow>> stored = stored_rows(part);
    const bool is_done =
        stored && std::ranges::any_of(*stored, [](const ValidationRow& row) { return row.error.empty(); });
    if (!is_done) {
      const CtStudy study(request, engine, cts[i]);
      if (request.stop.stop_requested()) break;
      Outputs outputs("validate");
      outputs.claim_in(request.folder, {part});
      outputs.write(part, format_validation_table(study.rows()));
      tell(outputs.commit(job));
    }
    if (request.on_ct) request.on_ct(is_done, own);
  }

  ValidationSummary summary;
  for (std::size_t i = 0; i < cts.size(); ++i) {
    std::optional<std::vector<ValidationRow>> rows = stored_rows(part_of(cts[i]));
    summary.pending += rows ? 0 : 1;
    if (!rows) continue;
    for (ValidationRow& row : *rows) {
      row.ct = static_cast<int>(i) + 1;
      summary.rows.push_back(std::move(row));
    }
  }
  published.write(table, format_validation_table(summary.rows));
  published.write(page, format_validation_page(summary.rows, summary.pending, trials.right_mm));
  // The parts hold all the work, so these can always be made again.
  tell(published.commit("summary"));
  return summary;
}

}  // namespace rayfit

#include "core/case/cross_checks.h"

#include "core/case/numbered_name.h"
#include "core/io/dicom/table_position.h"
#include "core/io/dicom/tags.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

/// Cameras on one trigger give the frames of one moment the same number.
void compare_triggers(std::span<const std::shared_ptr<const ViewReader>> readers, Findings& findings) {
  std::map<double, std::string> by_first;
  for (const auto& reader : readers) {
    if (const std::optional<double> first = reader->number_from_trigger()) by_first.emplace(*first, reader->name());
  }
  if (by_first.size() < 2) return;
  const auto& [early, early_name] = *by_first.begin();
  const auto& [late, late_name] = *by_first.rbegin();
  findings.doubt(
      {Code::better_frame_offset,
       fmt::format("The cameras are out of step: counted from the trigger, '{}' starts at frame {} and '{}' at {}.",
                   early_name, early, late_name, late),
       {fmt::format("{}", late - early), early_name}});
}

/// Returns whether the files are all of one numbered run.
bool check_run(const std::vector<NumberedName>& names, Findings& findings) {
  const NumberedName& usual = names[names.size() / 2];
  const auto is_odd = [&](const NumberedName& other) { return other.pattern != usual.pattern; };
  const auto odd = std::ranges::find_if(names, is_odd);
  if (odd != names.end() && 2 * std::ranges::count_if(names, is_odd) < std::ssize(names))
    findings.warn(fmt::format("{} is not named like {} beside it, but counts as frame {}.", odd->name, usual.name,
                              odd - names.begin()));
  if (odd != names.end() || !usual.number) return false;
  const auto step_to = [&](std::size_t i) { return names[i].number.value_or(0) - names[i - 1].number.value_or(0); };
  for (std::size_t i = 2; i < names.size(); ++i) {
    if (step_to(i) == step_to(1)) continue;
    findings.warn(fmt::format("The frames' numbers do not run evenly around {} and {}; is one missing?",
                              names[i - 1].name, names[i].name));
    break;
  }
  return true;
}

}  // namespace

void compare_tables(std::span<const LoadedView> views, bool refines_cameras, Findings& findings) {
  std::map<std::string, const LoadedView*> first_to_give;
  for (const LoadedView& view : views) {
    for (const auto& [name, readout] : view.calibration.table) {
      const LoadedView& first = *first_to_give.try_emplace(name, &view).first->second;
      const double before = first.calibration.table.at(name).value;
      if (!readout.differs_from(before)) continue;
      const std::string move =
          fmt::format("the couch moved between the images: {} is {} in {} and {} in {}", name, before,
                      first.file->path().filename().string(), readout.value, view.file->path().filename().string());
      if (!view.calibration.is_from_header || !first.calibration.is_from_header) {
        const std::string text = fmt::format("The cameras that the case gives must allow for this: {}.", move);
        // A room's cameras stay where they are when the couch moves.
        view.file->dicom()->text(tag::kModality) == "RTIMAGE" ? findings.doubt(text) : findings.warn(text);
        continue;
      }
      if ((!refines_cameras && view.view.camera_kind == CameraKind::exact) || view.calibration.world == World::room)
        refuse(view.file->path(), "{}. The patient has no one pose in them; use images from one position", move);
      findings.warn(fmt::format("Refining the cameras must make up for this: {}.", move));
    }
  }
}

void compare_scout_axes(std::span<const LoadedView> views, Findings& findings) {
  constexpr double kAlikeMm = 3;
  // A table is often raised between two scouts, so their heights may differ.
  std::map<double, std::string> by_x;
  for (const LoadedView& view : views) {
    const Calibration& own = view.calibration;
    if (!own.slot || own.world != World::scanner || own.slot->is_fitted) continue;
    const Camera& camera = view.view.camera;
    by_x.emplace((camera.source(camera.middle()) + own.slot->source_to_axis_mm * camera.axis()).x(), view.view.name);
  }
  if (by_x.empty() || by_x.rbegin()->first - by_x.begin()->first < kAlikeMm) return;
  findings.doubt(fmt::format(
      R"(The scouts '{}' and '{}' put the scanner's axis {:.0f} mm apart. A cropped one needs its "axis_point".)",
      by_x.begin()->second, by_x.rbegin()->second, by_x.rbegin()->first - by_x.begin()->first));
}

void check_table_at_frame(const LoadedView& view, Findings& findings) {
  if (view.frame_in_file == 0 || view.calibration.table.empty() || view.calibration.world != World::patient) return;
  for (const auto& [name, readout] : table_position(*view.file->dicom(), 0)) {
    const auto now = view.calibration.table.find(name);
    if (now != view.calibration.table.end() && readout.differs_from(now->second.value))
      return findings.warn(
          fmt::format("The table has moved since the first frame of '{}', by {}. The pose is about the isocentre, so "
                      "it includes that motion.",
                      view.view.name, name));
  }
}

void follow_table(const LoadedView& first, const ViewReader& reader, Findings& findings) {
  if (first.calibration.table.empty()) return;
  const DicomFile& header = *first.file->dicom();
  std::vector<TablePosition> later;
  for (int frame = 1; frame < header.frames(); ++frame) later.push_back(table_position(header, frame));
  try {
    if (later.empty()) later.push_back(reader.read(reader.frames() - 1).calibration.table);
  } catch (const InputError&) {
    return;  // the track reports that frame
  }
  for (const TablePosition& position : later) {
    for (const auto& [name, readout] : first.calibration.table) {
      if (position.contains(name) && readout.differs_from(position.at(name).value))
        return findings.warn(fmt::format(
            "The table moves during '{}', by {}. The poses are in the cameras' world, so they include that motion.",
            first.view.name, name));
    }
  }
}

Warnings compare_patients(const Findings& findings) {
  Warnings conflicts;
  for (auto file = findings.patients.begin(); file != findings.patients.end(); ++file) {
    const auto other = std::find_if(findings.patients.begin(), file,
                                    [&](const auto& earlier) { return earlier.second.differs_from(file->second); });
    if (other != file)
      conflicts.emplace_back(Code::other_patient,
                             fmt::format("{} has another Patient ID or name than {}.", file->first, other->first));
  }
  return conflicts;
}

void check_headers(std::span<const LoadedView> views, Findings& findings) {
  for (const LoadedView& view : views) {
    const DicomFile* header = view.file ? view.file->dicom() : nullptr;
    if (header == nullptr) continue;
    const std::string name = header->path().filename().string();
    findings.meet(*header);
    if (header->text(tag::kModality) != "RTIMAGE") continue;
    const std::string type = header->text(tag::kImageType);
    if (type.find("\\DRR") != std::string::npos || type.find("\\FLUENCE") != std::string::npos)
      findings.doubt(fmt::format("{} was computed by a planning system ({} is {}), and is no X-ray of the patient.",
                                 name, tag::kImageType.label(), type));
  }
}

void compare_frame_numbers(std::span<const std::shared_ptr<const ViewReader>> readers, bool offset_is_stated,
                           Findings& findings) {
  std::vector<NumberedName> first;
  for (const auto& reader : readers) {
    const std::vector<NumberedName> names(reader->folder_files().begin(), reader->folder_files().end());
    if (names.empty() || !check_run(names, findings)) continue;
    if (first.empty()) first = names;
    // Cameras that count in different ranges are paired by order, as nothing else can be meant.
    const bool overlap = names[0].number <= first.back().number && first[0].number <= names.back().number;
    const double offset = overlap && names.size() > 1 && !offset_is_stated
                              ? 0
                              : names[0].number.value_or(0) - first[0].number.value_or(0);
    for (std::size_t i = 0; i < std::min(names.size(), first.size()); ++i) {
      if (names[i].number == first[i].number.value_or(0) + offset) continue;
      findings.doubt({Code::frame_numbers_differ, fmt::format("The cameras are out of step: frame {} pairs {} with {}.",
                                                              i, first[i].name, names[i].name)});
      break;
    }
  }
}

void compare_frame_times(std::span<const std::shared_ptr<const ViewReader>> readers, bool rate_is_stated,
                         bool offset_is_stated, std::optional<int> last, Findings& findings) {
  if (!offset_is_stated) compare_triggers(readers, findings);
  std::optional<double> first_rate;
  for (const auto& reader : readers) {
    const std::span<const int> ticks = reader->ticks();
    if (reader->seconds().size() < 2 || !(reader->seconds().back() > reader->seconds().front())) continue;
    const auto gap = std::ranges::adjacent_find(ticks, [](int before, int after) { return after > before + 1; });
    const bool has_gap = gap != ticks.end() && (!last || gap - ticks.begin() < *last);
    if (has_gap || (reader->starts_late() && !offset_is_stated)) {
      const std::string text = fmt::format("A frame seems to be missing from '{}' before frame {}, by its times.",
                                           reader->name(), has_gap ? gap + 1 - ticks.begin() : 0);
      // A rate that changes in all views at once leaves them in step.
      const bool is_shared = !reader->starts_late() && std::ranges::all_of(readers, [&](const auto& other) {
        return std::ranges::equal(other->ticks(), ticks);
      });
      readers.size() > 1 && !is_shared ? findings.doubt(text + " The cameras may be out of step from there on.")
                                       : findings.warn(text);
    }
    const double rate = ticks.back() / (reader->seconds().back() - reader->seconds().front());
    if (!rate_is_stated && std::abs(first_rate.value_or(rate) - rate) > 0.02 * rate)
      findings.doubt(
          {Code::frame_rates_differ,
           fmt::format("The views' files state {:.4g} and {:.4g} frames a second, but frames are paired in order.",
                       *first_rate, rate)});
    first_rate = first_rate.value_or(rate);
  }
}

void check_lengths(const Scene& scene, Findings& findings) {
  constexpr double kLeastDepthMm = 150;
  constexpr double kMostDepthMm = 6000;
  const Object& object = scene.objects[0];
  const std::optional<Vec3> place = object.initial_pose
                                        ? std::optional<Vec3>(*object.initial_pose * object.volume->centre())
                                        : where_views_cross(std::span(scene.views));
  for (const View& view : scene.views) {
    const double depth = place ? view.camera.depth(*place) : 0;
    if (view.camera_kind == CameraKind::unknown || depth <= 0 || (depth >= kLeastDepthMm && depth <= kMostDepthMm))
      continue;
    return findings.warn(
        fmt::format("The units look wrong: '{}' is {:.3g} mm from the source of '{}'. Every length must be in mm, and "
                    "results are given as if it were.",
                    object.name, depth, view.name));
  }
}

}  // namespace rayfit

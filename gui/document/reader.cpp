#include "gui/document/reader.h"

#include "core/case/case_json.h"
#include "core/io/dicom/tags.h"
#include "core/io/pixels/format.h"
#include "core/io/text.h"

namespace rayfit::gui {
namespace {

/// Null for a view that has only a size.
const Source* images_of(const ViewEntry& view) {
  if (!view.frames) return view.image ? &*view.image : nullptr;
  const auto* list = std::get_if<std::vector<Source>>(&*view.frames);
  return list != nullptr ? list->data() : &std::get<Source>(*view.frames);
}

std::string angle_of(const ViewEntry& view, const Calibration& calibration) {
  if (calibration.slot) return calibration.world == World::scanner ? " · scout" : " · slot scan";
  const auto* given = std::get_if<CArmOverrides>(&view.camera);
  std::optional<double> primary = given != nullptr ? given->primary_degrees : std::nullopt;
  if (!primary && calibration.is_from_header && view.image && !view.frame) {
    const DicomFile header(view.image->path());
    if (const std::optional<double> gantry = header.number(tag::kGantryAngle))
      return fmt::format(" · gantry {:.0f}°", *gantry);
    primary = header.number(tag::kPrimaryAngle);
  }
  return primary ? fmt::format(" · {} {:.0f}°", *primary < 0 ? "RAO" : "LAO", std::abs(*primary)) : "";
}

std::string patient_of(const Case& input, const LoadedCase& loaded) {
  std::vector<std::string> parts;
  const auto add = [&](const std::string& part) {
    if (std::ranges::count(parts, printable(part)) == 0) parts.push_back(printable(part));
  };
  const auto add_patient = [&](const DicomFile& header) {
    if (!header.patient().id.empty() || !header.patient().name.empty()) add(header.identity());
  };
  for (const ObjectDetails& object : loaded.objects) {
    if (!object.source.set_up.files.empty()) add_patient(DicomFile(object.source.set_up.files[0]));
  }
  std::string date;
  for (const ViewEntry& view : input.views) {
    const std::vector<Path> files = images_of(view)->listed_for(Listing::frames).files();
    if (files.empty() || pixel_format_of(files[0]) != PixelFormat::dicom) continue;
    const DicomFile header(files[0]);
    add_patient(header);
    date = std::max(date, header.date_and_time());
  }
  if (!date.empty()) add("imaged " + date);
  return fmt::format("{}", fmt::join(parts, " · "));
}

}  // namespace

std::string recipe_of(Case input) {
  const double max_error_mm = std::exchange(input.settings, {}).max_error_mm;
  if (input.is_sequence()) input.settings.max_error_mm = max_error_mm;
  for (ObjectEntry& object : input.objects) {
    object.initial.reset();
    object.key_frames.clear();
  }
  return encode_case(input, [](const Source& source) { return name_as_text(source.path().string()); }).dump();
}

std::string view_label(const Case& input, std::size_t view) {
  const Source* images = images_of(input.views[view]);
  if (!input.views[view].name.empty() || images == nullptr) return input.view_names()[view];
  const Path& path = images->path();
  return name_as_text((path.has_filename() ? path : path.parent_path()).filename().string());
}

std::shared_ptr<const Body> CaseReader::body_of(const std::shared_ptr<const Volume>& volume) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(bodies_, [](const auto& entry) { return entry.first.expired(); });
  std::shared_ptr<const Body>& body = bodies_[volume];
  if (body) return body;
  const Survey survey = survey_volume(*volume, false);
  const std::shared_ptr<const Mesh> surface = surface_of(*volume, survey);
  return body = std::make_shared<Body>(Body{survey, surface, surface->normals()});
}

std::shared_ptr<const Contents> CaseReader::read(const Case& input, int frame) {
  auto contents = std::make_shared<Contents>(Contents{recipe_of(input)});
  LoadedCase& loaded = contents->loaded;
  loaded = load_case(input, cache_.volumes, input.is_sequence() ? std::optional(input.trial.first) : std::nullopt);
  for (std::size_t i = 0; i < input.views.size(); ++i) {
    if (!loaded.scene.views[i].image) refuse(input.file, "view '{}' has no image", loaded.scene.views[i].name);
    contents->titles.push_back(view_label(input, i) + angle_of(input.views[i], loaded.calibrations[i]));
  }
  std::vector<ObjectEntry> whole = input.objects;
  const bool is_cut =
      std::ranges::any_of(whole, [](const ObjectEntry& object) { return object.region || object.threshold; });
  for (ObjectEntry& object : whole) {
    object.region.reset();
    object.threshold.reset();
  }
  for (const ObjectVolume& object : (is_cut ? whole_volumes_ : cache_.volumes).read(whole))
    contents->whole_volumes.push_back(object.volume);
  for (const Object& object : loaded.scene.objects) contents->bodies.push_back(body_of(object.volume));

  contents->patient = patient_of(input, loaded);
  contents->meter = std::make_shared<TrackMeter>(input, loaded, loaded);
  contents->hashes = cache_.hashes.of(input);
  contents->stamps = stamps_of(input, contents->hashes);
  if (!input.is_sequence()) return contents;
  contents->sequence = std::make_shared<CaseFrames>(input, loaded);
  contents->frame = input.trial.first;
  frame = std::clamp(frame, 0, contents->frames() - 1);
  return frame == contents->frame ? contents : at_frame(*contents, frame);
}

std::shared_ptr<const Contents> CaseReader::refreshed(std::shared_ptr<const Contents> contents, const Case& input) {
  const bool is_current =
      contents->recipe == recipe_of(input) && std::ranges::includes(contents->hashes, cache_.hashes.of(input));
  return is_current ? std::move(contents) : read(input, contents->frame);
}

std::shared_ptr<const Contents> CaseReader::at_frame(const Contents& contents, int frame) {
  auto next = std::make_shared<Contents>(contents);
  next->frame = frame;
  next->loaded.scene.views = contents.sequence->read(frame);
  return next;
}

}  // namespace rayfit::gui

#include "gui/document/reader.h"

#include "core/case/case_json.h"
#include "core/io/dicom/tags.h"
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

}  // namespace

std::string recipe_of(Case input) {
  input.settings = {};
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
  return body = std::make_shared<Body>(Body{survey, surface_of(*volume, survey)});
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

#include "core/case/export_folder.h"

#include <algorithm>
#include <set>

#include "core/base/parallel.h"

#include "core/io/dicom/tags.h"

namespace rayfit {
namespace {

/// Keeps those for which `holds`, unless that would leave none.
template <class Item, class Holds>
void prefer(std::vector<Item>& items, const Holds& holds) {
  if (std::ranges::any_of(items, holds)) std::erase_if(items, std::not_fn(holds));
}

bool is_computed(const Header& image) { return image->text(tag::kImageType).find("\\DRR") != std::string::npos; }

bool refers_to(const DicomFile& from, const Tag& sequence, const Header& to) {
  return std::ranges::count(from.all_texts(tag::kReferencedInstance, sequence), to->text(tag::kSopInstance)) > 0;
}

std::string frame_of(const DicomFile& file) {
  const std::vector<std::string> of_rois = file.all_texts(tag::kRoiFrame, tag::kRois);
  return of_rois.empty() ? file.text(tag::kFrameOfReference) : of_rois[0];
}

Path common_folder(const Series& series) {
  Path common = series.slices[0].file->path().parent_path();
  for (const Slice& slice : series.slices) {
    while (*slice.file->path().lexically_relative(common).begin() == "..") common = common.parent_path();
  }
  return common;
}

std::string dated(const DicomFile& file) { return file.date_and_time().empty() ? "" : ", " + file.date_and_time(); }

}  // namespace

ExportFolder::ExportFolder(Path folder) : folder_(std::move(folder)) {
  if (!Source(folder_).is_folder()) refuse(folder_, "no such folder");
  const std::vector<Path> paths = Source(folder_).files();
  Headers files(paths.size());
  parallel_for(static_cast<int>(paths.size()), 4, [&](int i) { files[i] = std::make_shared<DicomFile>(paths[i]); });
  std::set<std::string> seen;  // an object that was exported twice counts once
  for (const Header& file : files) {
    if (const std::string uid = file->text(tag::kSopInstance); uid.empty() || seen.insert(uid).second)
      by_modality_[file->text(tag::kModality)].push_back(file);
  }
}

Headers ExportFolder::of_modality(const std::string& modality) const {
  return by_modality_.contains(modality) ? by_modality_.at(modality) : Headers();
}

std::vector<ImageSet> ExportFolder::sets(const std::string& fraction) const {
  Headers images = of_modality("RTIMAGE");
  if (std::erase_if(images, is_computed); images.empty()) {
    refuse(Code::images_not_chosen, folder_, "it holds no RT Image of the patient{}, and needs the day's kV images",
           has_images() ? ", only the planning system's DRRs" : "");
  }
  const std::vector<ImageSet> all = image_sets(std::move(images));
  std::vector<ImageSet> named = all;
  std::erase_if(named, [&](const ImageSet& set) { return !set.name.starts_with(fraction); });
  prefer(named, [&](const ImageSet& set) { return set.name == fraction; });
  if (named.empty())
    refuse_choice(fmt::format("fractions, but no '{}'", fraction).c_str(), Code::fraction_not_chosen, all);
  return named;
}

void ExportFolder::refuse_choice(const char* what, Code code, std::span<const ImageSet> choices) const {
  std::vector<std::string> lines;
  std::ranges::transform(choices, std::back_inserter(lines), &ImageSet::line);
  refuse(code, folder_, "it holds {}{} ({})", choices.size() > 1 ? "several " : "", what, fmt::join(lines, "; "));
}

Headers ExportFolder::choose_images(const std::string& fraction, bool are_simultaneous) {
  const std::vector<ImageSet> all = sets(fraction);
  std::vector<ImageSet> chosen = all;
  prefer(chosen, [](const ImageSet& set) { return !set.is_sequence; });
  if (chosen.size() > 1) refuse_choice("sets of RT Images", Code::images_not_chosen, chosen);
  std::vector<const DicomFile*> files;
  for (const Header& image : chosen[0].images) files.push_back(image.get());
  if (are_taken_over_time(files) && !are_simultaneous)
    refuse_choice("images that were taken one after another, between which the patient may have moved",
                  Code::images_over_time, chosen);
  if (const auto computed = std::ranges::count_if(of_modality("RTIMAGE"), is_computed); computed > 0)
    lines_.push_back(fmt::format("Passed over: {} DRRs", computed));
  for (const ImageSet& set : all) {
    if (set.name != chosen[0].name) lines_.push_back("Passed over: " + set.line());
  }
  for (const Header& image : chosen[0].images) lines_.push_back("Image: " + line_for(image));
  return chosen[0].images;
}

Header ExportFolder::choose_plan(const Headers& images) {
  Headers plans = of_modality("RTPLAN");
  prefer(plans, [&](const Header& plan) {
    return std::ranges::any_of(images,
                               [&](const Header& image) { return refers_to(*image, tag::kReferencedPlans, plan); });
  });
  return only_one(plans, "Plan", "RT Plans", Code::plan_not_chosen);
}

Header ExportFolder::choose_structures(const Header& plan, bool are_needed) {
  Headers sets = of_modality("RTSTRUCT");
  std::ranges::copy(of_modality("SEG"), std::back_inserter(sets));
  if (plan) prefer(sets, [&](const Header& set) { return refers_to(*plan, tag::kReferencedStructures, set); });
  if (plan) prefer(sets, [&](const Header& set) { return frame_of(*set) == frame_of(*plan); });
  const auto is_of_use = [&](const Header& set) {
    return (!plan || frame_of(*set).empty() || frame_of(*plan).empty() || frame_of(*set) == frame_of(*plan)) &&
           !(set->items(tag::kRois).empty() && set->items(tag::kSegments).empty());
  };
  if (!are_needed && (sets.size() > 1 || !std::ranges::all_of(sets, is_of_use))) {
    for (const Header& set : sets) lines_.push_back("Passed over: " + line_for(set));
    return nullptr;
  }
  return only_one(sets, "Structures", "structure sets", Code::structures_not_chosen);
}

void ExportFolder::choose_ct(const Header& plan, const Header& structures, ObjectEntry& object) {
  if (of_modality("CT").empty()) refuse(Code::no_ct, folder_, "it holds no CT");
  std::vector<Series> all = series_ ? *series_ : series_.emplace(find_series(folder_));
  if (object.options.series.empty()) {
    prefer(all, [](const Series& series) { return series.slices[0].file->text(tag::kModality) == "CT"; });
    const std::vector<std::string> drawn_on =
        structures ? structures->all_texts(tag::kSeriesUid) : std::vector<std::string>{};
    prefer(all, [&](const Series& series) { return std::ranges::count(drawn_on, series.uid) > 0; });
    if (plan) prefer(all, [&](const Series& series) { return frame_of(*series.slices[0].file) == frame_of(*plan); });
  }
  const Series& series = choose_series(folder_, all, object.options.series);
  // An id such as "2-2" depends on what else is in the folder, so a series is named by its UID wherever that is
  // enough.
  const bool uid_is_enough = series.id.find('/') == std::string::npos && !series.uid.empty();
  object.volume = uid_is_enough ? common_folder(series) : folder_;
  object.options.series = uid_is_enough ? series.uid : series.id;
  lines_.push_back(
      fmt::format("CT: series {}, {} slices{}", series.id, series.slices.size(), dated(*series.slices[0].file)));
}

std::string ExportFolder::line_for(const Header& file) const {
  std::string line = file->path().lexically_relative(folder_).string();
  if (const std::string label = file->text(tag::kPlanLabel); !label.empty())
    line += fmt::format(", \"{}\"", file->in_utf8(label));
  if (const std::optional<double> gantry = file->number(tag::kGantryAngle))
    line += fmt::format(", gantry {:g}", *gantry);
  return line + dated(*file);
}

Header ExportFolder::only_one(const Headers& files, const char* title, const char* plural, Code code) {
  std::vector<std::string> choices;
  for (const Header& file : files) choices.push_back(line_for(file));
  if (files.size() > 1) refuse(code, folder_, "it holds several {} ({})", plural, fmt::join(choices, "; "));
  lines_.push_back(fmt::format("{}: {}", title, files.empty() ? "none" : line_for(files[0])));
  return files.empty() ? nullptr : files[0];
}

std::vector<std::string> ExportFolder::complete(Case& input, const std::string& fraction) {
  lines_.clear();
  if (input.objects.empty()) input.objects.emplace_back();
  if (!fraction.empty() && !input.views.empty()) throw InputError("name a fraction or its images, not both");
  RadiotherapyEntry entry = input.radiotherapy.value_or(RadiotherapyEntry{});
  Headers images;
  for (const ViewEntry& view : input.views) {
    if (view.image) images.push_back(std::make_shared<DicomFile>(view.image->path()));
  }
  if (input.views.empty()) {
    for (const Header& image : images = choose_images(fraction, entry.is_simultaneous))
      input.views.push_back({.image = image->path()});
  }
  const Header plan = entry.plan ? std::make_shared<DicomFile>(entry.plan->path()) : choose_plan(images);
  const auto has_isocentre = [](const Header& image) { return !image->text(tag::kIsocentre).empty(); };
  if (!plan && !entry.isocentre_mm && std::ranges::none_of(images, has_isocentre))
    refuse(Code::no_isocentre, folder_, "it holds no RT Plan, and the images name no isocentre");
  const Header structures = entry.structures ? std::make_shared<DicomFile>(entry.structures->path())
                                             : choose_structures(plan, !entry.match.empty() || !entry.contours.empty());
  if (plan && !entry.plan) entry.plan = plan->path();
  if (structures && !entry.structures) entry.structures = structures->path();
  input.radiotherapy = entry;
  if (input.objects.at(0).volume.path().empty()) choose_ct(plan, structures, input.objects[0]);
  return lines_;
}

Case ExportFolder::case_of(Case common, const Headers& images) {
  common.file = folder_;
  for (const Header& image : images) common.views.push_back({.image = image->path()});
  complete(common);
  validate(common);
  return common;
}

bool gives_anything(const Case& common) {
  return common.radiotherapy || std::ranges::any_of(common.objects, [](const ObjectEntry& object) {
           return !object.volume.path().empty() || !object.options.series.empty() || object.markers;
         });
}

}  // namespace rayfit

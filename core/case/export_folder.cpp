#include "core/case/export_folder.h"

#include <algorithm>
#include <set>

#include "core/base/parallel.h"
#include "core/io/calibration.h"
#include "core/io/dicom/series.h"
#include "core/io/dicom/tags.h"

namespace rayfit {
namespace {

using Header = std::shared_ptr<const DicomFile>;
using Headers = std::vector<Header>;

/// Keeps those for which `holds`, unless that would leave none.
template <class Item, class Holds>
void prefer(std::vector<Item>& items, const Holds& holds) {
  if (std::ranges::any_of(items, holds)) std::erase_if(items, std::not_fn(holds));
}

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

class Export {
 public:
  explicit Export(Path folder) : folder_(std::move(folder)) {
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

  Headers images() {
    Headers images = by_modality_["RTIMAGE"];
    const auto computed = std::erase_if(
        images, [](const Header& image) { return image->text(tag::kImageType).find("\\DRR") != std::string::npos; });
    if (images.empty()) {
      refuse(Code::images_not_chosen, folder_, "it holds no RT Image of the patient{}, and needs the day's kV images",
             computed > 0 ? ", only the planning system's DRRs" : "");
    }
    std::ranges::stable_sort(images, {}, [](const Header& image) { return image->date_and_time(); });
    for (auto image = images.begin(); image != images.end(); ++image) {
      if (std::any_of(images.begin(), image, [&](const Header& earlier) { return !are_of_one_set(*earlier, **image); }))
        refuse_choice("sets of RT Images", Code::images_not_chosen, images);
    }
    if (computed > 0) lines_.push_back(fmt::format("Passed over: {} DRRs", computed));
    for (const Header& image : images) lines_.push_back("Image: " + line_for(image));
    return images;
  }

  /// Null if there is none; the images may then have the isocentre.
  Header plan(const Headers& images) {
    Headers plans = by_modality_["RTPLAN"];
    prefer(plans, [&](const Header& plan) {
      return std::ranges::any_of(images,
                                 [&](const Header& image) { return refers_to(*image, tag::kReferencedPlans, plan); });
    });
    return only_one(plans, "Plan", "RT Plans", Code::plan_not_chosen);
  }

  /// Null if there are none, or if nothing is asked of them and the choice is not plain.
  Header structures(const Header& plan, bool are_needed) {
    Headers sets = by_modality_["RTSTRUCT"];
    std::ranges::copy(by_modality_["SEG"], std::back_inserter(sets));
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

  void choose_ct(const Header& plan, const Header& structures, ObjectEntry& object) {
    if (by_modality_["CT"].empty()) refuse(Code::no_ct, folder_, "it holds no CT");
    std::vector<Series> all = find_series(folder_);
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

  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }

 private:
  static std::string dated(const DicomFile& file) {
    return file.date_and_time().empty() ? "" : ", " + file.date_and_time();
  }

  static bool are_of_one_set(const DicomFile& a, const DicomFile& b) {
    const bool is_other_angle =
        Readout{a.number(tag::kGantryAngle).value_or(0), true}.differs_from(b.number(tag::kGantryAngle).value_or(0));
    return is_other_angle && a.date_and_time().substr(0, 10) == b.date_and_time().substr(0, 10);
  }

  [[nodiscard]] std::string line_for(const Header& file) const {
    std::string line = file->path().lexically_relative(folder_).string();
    if (const std::string label = file->text(tag::kPlanLabel); !label.empty())
      line += fmt::format(", \"{}\"", file->in_utf8(label));
    if (const std::optional<double> gantry = file->number(tag::kGantryAngle))
      line += fmt::format(", gantry {:g}", *gantry);
    return line + dated(*file);
  }

  [[noreturn]] void refuse_choice(const char* what, Code code, const Headers& choices) const {
    std::vector<std::string> lines;
    for (const Header& choice : choices) lines.push_back(line_for(choice));
    refuse(code, folder_, "it holds several {} ({})", what, fmt::join(lines, "; "));
  }

  Header only_one(const Headers& files, const char* title, const char* plural, Code code) {
    if (files.size() > 1) refuse_choice(plural, code, files);
    lines_.push_back(fmt::format("{}: {}", title, files.empty() ? "none" : line_for(files[0])));
    return files.empty() ? nullptr : files[0];
  }

  Path folder_;
  std::map<std::string, Headers> by_modality_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> complete_from_export(const Path& folder, Case& input) {
  Export found(folder);
  Headers images;
  for (const ViewEntry& view : input.views) {
    if (view.image) images.push_back(std::make_shared<DicomFile>(view.image->path()));
  }
  if (input.views.empty()) {
    for (const Header& image : images = found.images()) input.views.push_back({.image = image->path()});
  }
  RadiotherapyEntry entry = input.radiotherapy.value_or(RadiotherapyEntry{});
  const Header plan = entry.plan ? std::make_shared<DicomFile>(entry.plan->path()) : found.plan(images);
  const auto has_isocentre = [](const Header& image) { return !image->text(tag::kIsocentre).empty(); };
  if (!plan && !entry.isocentre_mm && std::ranges::none_of(images, has_isocentre))
    refuse(Code::no_isocentre, folder, "it holds no RT Plan, and the images name no isocentre");
  const Header structures = entry.structures ? std::make_shared<DicomFile>(entry.structures->path())
                                             : found.structures(plan, !entry.match.empty() || !entry.contours.empty());
  if (plan && !entry.plan) entry.plan = plan->path();
  if (structures && !entry.structures) entry.structures = structures->path();
  input.radiotherapy = entry;
  if (input.objects.at(0).volume.path().empty()) found.choose_ct(plan, structures, input.objects[0]);
  return found.lines();
}

}  // namespace rayfit

#include "app/case_options.h"

#include "core/io/limits.h"

namespace rayfit::app {

void CaseOptions::declare(Options& options) {
  options.add("case", file_, "A case file, a result file or an Autoscoper trial");
  options.add("--volume", volume_, "In place of a case: the CT");
  options.add("--view", views_, "In place of a case: a DICOM X-ray with its geometry; repeat for more");
  options.add("--series", series_, "Which series of the CT's folder");
  options.add("--plan", plan_, "An RT Plan, for the isocentre and a couch correction");
  options.add("--isocentre", isocentre_, "The isocentre in the CT, in LPS mm");
  options.add("--initial", initial_, "Start poses: a result, .tfm, .tra or poses.csv");
}

void CaseOptions::declare_start(Options& options) {
  declare(options);
  options.add("--frame", frame_, "Which frame of a sequence or multi-frame file, from 0", 0, limits::kFrames);
}

Json CaseOptions::from_flags() const {
  if (volume_.empty() || views_.empty())
    throw InputError("give a case file, or --volume and at least one --view (see --help)");
  Json document{{"rayfit_case", kCaseVersion}, {"objects", {{{"volume", volume_.string()}}}}, {"views", Json::array()}};
  for (const Path& view : views_) document["views"].push_back({{"image", view.string()}});
  return document;
}

Case CaseOptions::read() const {
  if (!file_.empty() && (!volume_.empty() || !views_.empty()))
    throw InputError("give a case file or --volume and --view, not both");
  Json document = file_.empty() ? from_flags() : Case::read(file_).document();
  // A flag's path starts at the working folder, and a case's at its own.
  const auto from_case = [&](const Path& path) {
    return (file_.has_parent_path() && path.is_relative() ? std::filesystem::proximate(path, file_.parent_path())
                                                          : path)
        .string();
  };
  if (!plan_.empty()) document["radiotherapy"]["plan"] = from_case(plan_);
  if (!isocentre_.empty()) document["radiotherapy"]["isocentre_mm"] = isocentre_;
  for (Json& object : document["objects"]) {
    if (!series_.empty()) object["series"] = series_;
    if (initial_.empty()) continue;
    object.erase("landmarks");
    object["initial"] = {{"file", from_case(initial_)}};
    if (frame_ && extension_of(initial_) == ".tra") object["initial"]["frame"] = *frame_;
    if (frame_ && extension_of(initial_) == ".csv") object["initial"]["frame"] = *frame_;
  }
  for (Json& view : document["views"]) {
    if (frame_) view["frame"] = *frame_;
  }
  return {document, file_.empty() ? Path("the command line") : file_};
}

}  // namespace rayfit::app

#include "core/case/radiotherapy.h"

#include <cmath>

#include "core/io/dicom/tags.h"

namespace rayfit {
namespace {

std::optional<Vec3> isocentre_in(const DicomFile& file, const ObjectVolume& volume) {
  std::optional<Vec3> isocentre;
  for (const std::string& text : file.all_texts(tag::kIsocentre)) {
    const std::vector<double> numbers = parse_dicom_numbers(text);
    if (numbers.size() != 3) refuse(file.path(), "{} is damaged", tag::kIsocentre.label());
    if (isocentre && (*isocentre - Vec3(numbers.data())).norm() > 0.01) {
      refuse(file.path(), R"(it has several isocentres; give "radiotherapy": {{"isocentre_mm": ...}} or --isocentre)");
    }
    isocentre = Vec3(numbers.data());
  }
  const std::string frame = file.text(tag::kFrameOfReference);
  const std::string& volume_frame = volume.set_up.frame_of_reference;
  if (!isocentre || frame.empty() || volume_frame.empty() || frame == volume_frame) return isocentre;
  if (file.has_pixels()) return std::nullopt;  // an imager may write the isocentre in a frame of its own
  refuse(file.path(), "its frame of reference is not the CT's, so the plan was made on another scan");
}

std::optional<PatientPosition> position_named(const Path& file, const std::string& name) {
  const std::optional<PatientPosition> position = from_name<PatientPosition>(name);
  if (!position && !name.empty())
    refuse(file, "the patient position {} is not supported; expected HFS, HFP, FFS or FFP", name);
  return position;
}

/// The couch's angle, which all images must share.
std::optional<double> couch_angle_in(const std::vector<const DicomFile*>& images) {
  constexpr double kNoiseDegrees = 0.1;
  std::optional<double> shared;
  for (const DicomFile* image : images) {
    for (const Tag& tilt : {tag::kTablePitch, tag::kTableRoll}) {
      if (std::abs(std::remainder(image->number(tilt).value_or(0), 360)) > kNoiseDegrees) {
        refuse(image->path(), "{} is not 0, and a set-up on a tilted table is not supported", tilt.label());
      }
    }
    const std::optional<double> angle = image->number(tag::kSupportAngle);
    if (angle && shared && std::abs(std::remainder(*angle - *shared, 360)) > kNoiseDegrees) {
      refuse(image->path(),
             "the couch was at another angle than in the first view, so the patient has no one pose in the room");
    }
    if (!shared) shared = angle;
  }
  return shared;
}

}  // namespace

Treatment read_treatment(const RadiotherapyEntry& given, const ObjectVolume& volume,
                         const std::vector<LoadedView>& views) {
  std::optional<Vec3> isocentre = given.isocentre_mm;
  std::optional<PatientPosition> position = given.position;
  std::optional<double> couch = given.couch_degrees;
  std::optional<DicomFile> plan;
  if (given.plan) plan.emplace(given.plan->path());
  if (plan && plan->text(tag::kModality) != "RTPLAN") refuse(plan->path(), "this is not an RT Plan");
  std::vector<const DicomFile*> headers;
  for (const LoadedView& view : views) {
    const DicomFile* header = view.file ? view.file->dicom() : nullptr;
    if (header != nullptr && header->text(tag::kModality) == "RTIMAGE") headers.push_back(header);
  }
  if (const std::optional<double> imaged_at = couch_angle_in(headers); !couch) couch = imaged_at;
  if (plan) headers.insert(headers.begin(), &*plan);
  for (const DicomFile* header : headers) {
    if (!isocentre) isocentre = isocentre_in(*header, volume);
    const std::vector<std::string> names = header->all_texts(tag::kPatientPosition);
    if (!position && !names.empty()) position = position_named(header->path(), names[0]);
  }
  if (!position) position = from_name<PatientPosition>(volume.set_up.position);

  Treatment treatment{{isocentre.value_or(volume.centre), position.value_or(PatientPosition::hfs), couch.value_or(0)},
                      ""};
  if (!position) treatment.assumption = R"(the patient is taken to lie head first and supine; give "patient_position")";
  if (!isocentre)
    treatment.assumption = R"(the isocentre is taken at the volume's centre; give a "plan" or "isocentre_mm")";
  return treatment;
}

}  // namespace rayfit

#include "core/case/radiotherapy.h"

#include <set>

#include "core/case/image_sets.h"
#include "core/io/dicom/tags.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

constexpr double kSameIsocentreMm = 0.25;

/// What one input says of the set-up.
struct Statement {
  std::string from;
  std::vector<Vec3> isocentres;
  std::set<std::string> positions;
  std::optional<double> couch_degrees;
};

std::string shown(const Vec3& point) {
  return fmt::format("({:.1f}, {:.1f}, {:.1f})", point.x(), point.y(), point.z());
}

bool is_among(const Vec3& isocentre, const std::vector<Vec3>& others) {
  return std::ranges::any_of(others, [&](const Vec3& other) { return (other - isocentre).norm() <= kSameIsocentreMm; });
}

bool is_in_frame_of(const DicomFile& file, const PatientSetUp& volume) {
  const std::string frame = file.text(tag::kFrameOfReference);
  return frame.empty() || volume.frame_of_reference.empty() || frame == volume.frame_of_reference;
}

Statement statement_of(const DicomFile& file) {
  const std::vector<std::string> positions = file.all_texts(tag::kPatientPosition);
  Statement statement{file.path().filename().string(), {}, {positions.begin(), positions.end()}};
  for (const std::string& text : file.all_texts(tag::kIsocentre)) {
    const std::vector<double> numbers = parse_dicom_numbers(text);
    if (numbers.size() != 3) refuse(file.path(), "{} is damaged", tag::kIsocentre.label());
    if (!is_among(Vec3(numbers.data()), statement.isocentres)) statement.isocentres.emplace_back(numbers.data());
  }
  for (const std::string& text : file.all_texts(tag::kEccentricAngle)) {
    if (Readout{parse_number(text).value_or(0), true}.differs_from(0))
      refuse(file.path(), "{} is {}, and a set-up on a table top that is turned on its column is not supported",
             tag::kEccentricAngle.label(), text);
  }
  return statement;
}

Statement statement_of_plan(const DicomFile& plan, const PatientSetUp& volume, Findings& findings) {
  if (plan.text(tag::kModality) != "RTPLAN") refuse(plan.path(), "this is not an RT Plan");
  if (!is_in_frame_of(plan, volume))
    refuse(plan.path(), "its frame of reference is not the CT's, so the plan was made on another scan");
  if (plan.text(tag::kFrameOfReference).empty() || volume.frame_of_reference.empty())
    findings.assumptions.emplace_back("the plan was made on this CT; one of them has no frame of reference to show it");
  findings.meet(plan);
  return statement_of(plan);
}

/// An image that names a beam of the plan was taken as that beam is set up, unless it says otherwise.
void add_set_up_of_beam(const DicomFile& image, const DicomFile& plan, Statement& statement, Findings& findings) {
  const std::optional<double> number = image.number(tag::kReferencedBeam);
  const bool is_of_ions = plan.items(tag::kBeams).empty();
  for (const DicomItem& beam : plan.items(is_of_ions ? tag::kIonBeams : tag::kBeams)) {
    const std::vector<DicomItem> points = beam.items(is_of_ions ? tag::kIonControlPoints : tag::kControlPoints);
    if (!number || parse_number(beam.text(tag::kBeamNumber)) != number || points.empty()) continue;
    const std::vector<double> isocentre = parse_dicom_numbers(points[0].text(tag::kIsocentre));
    if (statement.isocentres.empty() && isocentre.size() == 3) statement.isocentres.emplace_back(isocentre.data());
    if (statement.couch_degrees) continue;
    statement.couch_degrees = parse_number(points[0].text(tag::kSupportAngle));
    if (statement.couch_degrees)
      findings.assumptions.push_back(
          fmt::format("for {} the couch stood at the angle of beam {}", statement.from, *number));
  }
}

Statement statement_of_image(const LoadedView& view, const DicomFile* plan, const PatientSetUp& volume,
                             Findings& findings) {
  const DicomFile& image = *view.file->dicom();
  Statement statement = statement_of(image);
  statement.couch_degrees = image.number(tag::kSupportAngle, view.frame_in_file);
  // An imager may write the isocentre in a frame of its own.
  const std::string plan_frame = plan == nullptr ? "" : plan->text(tag::kFrameOfReference);
  if (!statement.isocentres.empty() && !(is_in_frame_of(image, volume) && is_in_frame_of(image, {plan_frame}))) {
    findings.assumptions.push_back(statement.from +
                                   " was taken at the planned isocentre; it names one only in a frame of its own");
    statement.isocentres.clear();
  }
  const std::vector<std::string> its_plans = image.all_texts(tag::kReferencedInstance, tag::kReferencedPlans);
  if (plan == nullptr) return statement;
  if (its_plans.empty() || std::ranges::count(its_plans, plan->text(tag::kSopInstance)) > 0) {
    add_set_up_of_beam(image, *plan, statement, findings);
  } else {
    findings.warn(
        fmt::format("{} was taken for another plan than {}.", statement.from, plan->path().filename().string()));
  }
  return statement;
}

/// The first input that names just one settles it. The case may overrule the others, but they must agree otherwise.
template <class Values, class Agree, class Show>
auto settle(const char* what, const std::vector<Statement>& statements, Values Statement::*member, const Agree& agrees,
            const Show& show, Findings& findings) {
  std::optional<typename Values::value_type> settled;
  const auto first = std::ranges::find_if(statements, [&](const Statement& one) { return (one.*member).size() == 1; });
  if (first != statements.end()) settled = *(*first.*member).begin();
  for (const Statement& other : statements) {
    const Values& values = other.*member;
    if (values.empty() || (settled && agrees(*settled, values))) continue;
    std::vector<std::string> choices(values.size());
    std::ranges::transform(values, choices.begin(), show);
    if (!settled) {
      throw Refusal({Code::set_up_not_chosen,
                     fmt::format("{} has several {}s, {}", other.from, what, fmt::join(choices, " and "))});
    }
    const std::string conflict = fmt::format("The {} is {} in {}, which is used, but {} in {}.", what, show(*settled),
                                             first->from, fmt::join(choices, " or "), other.from);
    first == statements.begin() ? findings.warn(conflict) : findings.doubt(conflict);
  }
  return settled;
}

/// For when no image gives the couch's angle.
double planned_couch(const DicomFile* plan, Findings& findings) {
  std::set<double> angles;
  for (const std::string& text : plan == nullptr ? std::vector<std::string>{} : plan->all_texts(tag::kSupportAngle)) {
    // Planning systems leave round-off in their angles.
    const Readout own{rounded(std::remainder(parse_number(text).value_or(0), 360), 2), true};
    if (std::ranges::all_of(angles, [&](double other) { return own.differs_from(other); })) angles.insert(own.value);
  }
  const double angle = angles.size() == 1 ? *angles.begin() : 0;
  findings.assumptions.push_back(fmt::format("the couch stood at an angle of {}", angle));
  if (angles.size() > 1 || Readout{angle, true}.differs_from(0)) {
    findings.warn(
        {Code::no_couch_angle,
         fmt::format("The plan turns the couch to {} degrees, and no image says where it stood. It is taken to be {}.",
                     fmt::join(angles, " and "), angle)});
  }
  return angle;
}

double settle_couch(const std::vector<Statement>& statements, const DicomFile* plan, Findings& findings) {
  const Statement* first = nullptr;
  for (const Statement& other : statements) {
    if (!other.couch_degrees) continue;
    if (first == nullptr) first = &other;
    if (!Readout{*other.couch_degrees, true}.differs_from(first->couch_degrees.value_or(0))) continue;
    const std::string conflict =
        fmt::format("The couch's angle is {} in {}, which is used, but {} in {}.", first->couch_degrees.value_or(0),
                    first->from, *other.couch_degrees, other.from);
    first == statements.data() ? findings.warn(conflict) : findings.doubt(conflict);
  }
  return first == nullptr ? planned_couch(plan, findings) : first->couch_degrees.value_or(0);
}

std::optional<PatientPosition> settle_position(const std::vector<Statement>& statements, const PatientSetUp& volume,
                                               Findings& findings) {
  const std::optional<std::string> name = settle(
      "patient position", statements, &Statement::positions,
      [](const std::string& one, const std::set<std::string>& all) { return all.contains(one); }, std::identity{},
      findings);
  if (!name) {
    const std::optional<PatientPosition> scanned = from_name<PatientPosition>(volume.position);
    if (scanned) findings.assumptions.push_back("the patient lies as in the CT, " + volume.position);
    return scanned;
  }
  if (!volume.position.empty() && volume.position != *name)
    findings.warn(fmt::format("The patient was scanned {}, but is taken to be treated {}.", volume.position, *name));
  const std::optional<PatientPosition> position = from_name<PatientPosition>(*name);
  if (!position)
    throw InputError(fmt::format("the patient position {} is not supported; expected one of {}", *name,
                                 fmt::join(names_of<PatientPosition>(), ", ")));
  return position;
}

/// The one that all beams share.
double planned_angle(const DicomFile& plan, const Tag& tag) {
  const std::vector<std::string> texts = plan.all_texts(tag);
  const double first = texts.empty() ? 0 : parse_number(texts[0]).value_or(0);
  for (const std::string& text : texts) {
    if (Readout{parse_number(text).value_or(0), true}.differs_from(first))
      refuse(Code::set_up_not_chosen, plan.path(), "its beams differ in {}, so the plan cannot give the set-up",
             tag.label());
  }
  return std::remainder(first, 360);
}

constexpr std::array kReadouts{tag::kTableLateral, tag::kTableLongitudinal, tag::kTableVertical,
                               tag::kSupportAngle, tag::kTablePitch,        tag::kTableRoll};

const DicomFile* rt_header(const LoadedView& view) {
  const DicomFile* header = view.file ? view.file->dicom() : nullptr;
  return header != nullptr && header->text(tag::kModality) == "RTIMAGE" ? header : nullptr;
}

void compare_moments(const std::vector<LoadedView>& views, bool are_simultaneous, Findings& findings) {
  std::vector<const DicomFile*> images(views.size());
  std::ranges::transform(views, images.begin(), rt_header);
  std::erase(images, nullptr);
  if (!are_taken_over_time(images)) return;
  if (are_simultaneous)
    return findings.assumptions.push_back(std::string("nothing moved between the images, as the case says"));
  findings.doubt(
      {Code::images_over_time,
       fmt::format("The {} images were taken one after another, and one pose would hide a move between them.",
                   images.size())});
}

/// By its time, or else by its place among the views. Null if there is no RT Image.
const LoadedView* last_image(const std::vector<LoadedView>& views) {
  const LoadedView* last = nullptr;
  for (const LoadedView& view : views) {
    if (rt_header(view) != nullptr &&
        (last == nullptr || rt_header(view)->date_and_time() >= rt_header(*last)->date_and_time()))
      last = &view;
  }
  return last;
}

TreatmentRecord record_of(const DicomFile* plan, const std::vector<LoadedView>& views, const PatientSetUp& volume,
                          Findings& findings) {
  TreatmentRecord record;
  if (plan != nullptr) record = {plan->in_utf8(plan->text(tag::kPlanLabel)), plan->date_and_time()};
  std::set<std::string> days;
  std::set<double> minutes;
  for (const LoadedView& view : views) {
    const std::string& date =
        record.image_dates.emplace_back(rt_header(view) == nullptr ? "" : rt_header(view)->date_and_time());
    if (!date.empty()) days.insert(date.substr(0, 10));
    if (date.size() >= 16)
      minutes.insert(60 * parse_number(date.substr(11, 2)).value_or(0) + parse_number(date.substr(14, 2)).value_or(0));
  }
  if (days.size() > 1) findings.doubt(fmt::format("The images are of different days: {}.", fmt::join(days, " and ")));
  if (const double span = minutes.empty() ? 0 : *minutes.rbegin() - *minutes.begin(); days.size() == 1 && span > 60)
    findings.doubt(fmt::format("The images were taken {:.0f} minutes apart, so they are not of one set-up.", span));
  const LoadedView* last = last_image(views);
  if (last == nullptr) return record;
  const DicomFile& image = *rt_header(*last);
  for (std::size_t i = 0; i < kReadouts.size(); ++i)
    record.readouts[i] = image.number(kReadouts[i], last->frame_in_file);
  if (is_in_frame_of(image, volume) && (plan == nullptr || is_in_frame_of(image, {plan->text(tag::kFrameOfReference)})))
    return record;
  record.image_frame = image.text(tag::kFrameOfReference);
  if (const std::vector<double> own = image.numbers(tag::kIsocentre); own.size() == 3)
    record.isocentre_in_image_frame = Vec3(own.data());
  for (const LoadedView& view : views) {
    const DicomFile* other = rt_header(view);
    if (other == nullptr || !record.isocentre_in_image_frame ||
        other->text(tag::kFrameOfReference) != record.image_frame)
      continue;
    const Statement its = statement_of(*other);
    if (!its.isocentres.empty() && !is_among(*record.isocentre_in_image_frame, its.isocentres))
      findings.doubt(fmt::format("{} and {} name different isocentres in their own frame.", its.from,
                                 image.path().filename().string()));
  }
  return record;
}

}  // namespace

std::string machine_of(const DicomFile& file) {
  std::vector<std::string> names = file.all_texts(tag::kTreatmentMachine);
  names.insert(names.begin(), file.text(tag::kMachineName));
  if (file.text(tag::kModality) == "RTIMAGE") names.push_back(file.text(tag::kStationName));
  std::erase(names, "");
  return names.empty() ? "" : printable(file.in_utf8(names[0]));
}

void follow_couch(std::vector<LoadedView>& views, Findings& findings) {
  const LoadedView* last = last_image(views);
  if (last == nullptr ||
      !std::ranges::all_of(views, [](const LoadedView& view) { return view.calibration.is_from_header; }))
    return;
  const TablePosition final = last->calibration.table;
  const double angle = rt_header(*last)->number(tag::kSupportAngle, last->frame_in_file).value_or(0);
  for (LoadedView& view : views) {
    Vec3 slide = Vec3::Zero();
    for (int axis = 0; axis < 3; ++axis) {
      const auto own = view.calibration.table.find(kReadouts[axis].label());
      const auto other = final.find(kReadouts[axis].label());
      if (own == view.calibration.table.end() || other == final.end() || !own->second.differs_from(other->second.value))
        continue;
      slide[axis] = other->second.value - std::exchange(own->second, other->second).value;
    }
    if (slide.isZero()) continue;
    const Vec3 in_room = rotation_from_angles({0, 0, angle}) * slide;
    const Camera& camera = view.view.camera;
    view.calibration.camera = view.view.camera = camera.moved(Rigid(Eigen::Translation3d(in_room)));
    findings.warn(
        fmt::format("The couch moved by {} mm between {} and {}, by its read-outs in IEC 61217. The correction is from "
                    "where it stood for {}.",
                    shown(slide), view.file->path().filename().string(), last->file->path().filename().string(),
                    last->file->path().filename().string()));
  }
}

Treatment read_treatment(const RadiotherapyEntry& given, const ObjectVolume& volume,
                         const std::vector<LoadedView>& views, Findings& findings) {
  std::vector<Statement> statements{{.from = "the case", .couch_degrees = given.couch_degrees}};
  if (given.isocentre_mm) statements[0].isocentres = {*given.isocentre_mm};
  if (given.position) statements[0].positions = {name_of(*given.position)};
  const std::unique_ptr<const DicomFile> plan = given.plan ? std::make_unique<DicomFile>(given.plan->path()) : nullptr;
  if (plan) statements.push_back(statement_of_plan(*plan, volume.set_up, findings));
  for (const LoadedView& view : views) {
    if (rt_header(view) != nullptr) statements.push_back(statement_of_image(view, plan.get(), volume.set_up, findings));
  }
  const std::optional<Vec3> isocentre =
      settle("isocentre", statements, &Statement::isocentres, is_among, shown, findings);
  const std::optional<PatientPosition> position = settle_position(statements, volume.set_up, findings);

  Treatment treatment{{isocentre.value_or(volume.centre), position.value_or(PatientPosition::hfs),
                       settle_couch(statements, plan.get(), findings)},
                      ""};
  treatment.record = record_of(plan.get(), views, volume.set_up, findings);
  compare_moments(views, given.is_simultaneous, findings);
  if (const LoadedView* last = last_image(views)) treatment.record.machine = machine_of(*rt_header(*last));
  if (plan && treatment.record.machine.empty()) treatment.record.machine = machine_of(*plan);
  if (plan)
    treatment.set_up.planned_tilt = {planned_angle(*plan, tag::kTablePitch), planned_angle(*plan, tag::kTableRoll)};
  for (int axis = 0; axis < 2; ++axis)
    treatment.set_up.present_tilt[axis] =
        std::remainder(treatment.record.readouts[4 + axis].value_or(treatment.set_up.planned_tilt[axis]), 360);
  if (!position)
    treatment.assumption = {Code::no_patient_position, "the patient is taken to lie head first and supine."};
  if (!isocentre) treatment.assumption = {Code::no_isocentre, "the isocentre is taken at the volume's centre."};
  return treatment;
}

}  // namespace rayfit

#include "core/case/radiotherapy.h"

#include <set>

#include "core/io/dicom/tags.h"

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
  for (const Tag& turn : {tag::kTablePitch, tag::kTableRoll, tag::kEccentricAngle}) {
    for (const std::string& text : file.all_texts(turn)) {
      if (std::ranges::any_of(parse_dicom_numbers(text), [](double angle) {
            return Readout{angle, true}.differs_from(0);
          }))
        refuse(file.path(), "{} is {}, and a set-up on a tilted or turned table top is not supported", turn.label(),
               text);
    }
  }
  return statement;
}

Statement statement_of_plan(const DicomFile& plan, const PatientSetUp& volume, Findings& findings) {
  if (plan.text(tag::kModality) != "RTPLAN") refuse(plan.path(), "this is not an RT Plan");
  if (!is_in_frame_of(plan, volume))
    refuse(plan.path(), "its frame of reference is not the CT's, so the plan was made on another scan");
  if (plan.text(tag::kFrameOfReference).empty() || volume.frame_of_reference.empty())
    findings.assumptions.emplace_back("the plan was made on this CT; one of them has no frame of reference to show it");
  if (!plan.patient().empty() && !volume.patient.empty() && plan.patient() != volume.patient)
    findings.warn("The plan has another Patient ID than the CT.");
  return statement_of(plan);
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
  if (plan != nullptr && !its_plans.empty() && std::ranges::count(its_plans, plan->text(tag::kSopInstance)) == 0)
    findings.warn(
        fmt::format("{} was taken for another plan than {}.", statement.from, plan->path().filename().string()));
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
      throw InputError(fmt::format(
          R"({} has several {}s, {}; choose one under "radiotherapy" in a case file, or an isocentre with --isocentre)",
          other.from, what, fmt::join(choices, " and ")));
    }
    const std::string conflict = fmt::format("The {} is {} in {}, which is used, but {} in {}.", what, show(*settled),
                                             first->from, fmt::join(choices, " or "), other.from);
    first == statements.begin() ? findings.warn(conflict) : findings.doubt(conflict);
  }
  return settled;
}

double settle_couch(const std::vector<Statement>& statements, Findings& findings) {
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
  if (first == nullptr) findings.assumptions.emplace_back("the couch stood at an angle of 0");
  return first == nullptr ? 0 : first->couch_degrees.value_or(0);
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

}  // namespace

Treatment read_treatment(const RadiotherapyEntry& given, const ObjectVolume& volume,
                         const std::vector<LoadedView>& views, Findings& findings) {
  std::vector<Statement> statements{{.from = "the case", .couch_degrees = given.couch_degrees}};
  if (given.isocentre_mm) statements[0].isocentres = {*given.isocentre_mm};
  if (given.position) statements[0].positions = {name_of(*given.position)};
  const std::unique_ptr<const DicomFile> plan = given.plan ? std::make_unique<DicomFile>(given.plan->path()) : nullptr;
  if (plan) statements.push_back(statement_of_plan(*plan, volume.set_up, findings));
  for (const LoadedView& view : views) {
    const DicomFile* header = view.file ? view.file->dicom() : nullptr;
    if (header != nullptr && header->text(tag::kModality) == "RTIMAGE")
      statements.push_back(statement_of_image(view, plan.get(), volume.set_up, findings));
  }
  const std::optional<Vec3> isocentre =
      settle("isocentre", statements, &Statement::isocentres, is_among, shown, findings);
  const std::optional<PatientPosition> position = settle_position(statements, volume.set_up, findings);

  Treatment treatment{
      {isocentre.value_or(volume.centre), position.value_or(PatientPosition::hfs), settle_couch(statements, findings)},
      ""};
  if (!position) treatment.assumption = R"(the patient is taken to lie head first and supine; give "patient_position")";
  if (!isocentre)
    treatment.assumption = R"(the isocentre is taken at the volume's centre; give a "plan" or "isocentre_mm")";
  return treatment;
}

}  // namespace rayfit

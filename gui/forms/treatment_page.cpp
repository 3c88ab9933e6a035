#include "core/io/dicom/structures.h"
#include "core/io/text.h"
#include "gui/forms/pages.h"

namespace rayfit::gui {
namespace {

void add_structure_fields(Form& form, RadiotherapyEntry& entry, Jobs& jobs) {
  form.file("Structures", entry.structures, [&entry](const std::optional<Source>& file) { entry.structures = file; });
  form.text(
      "Contours", fmt::format("{}", fmt::join(entry.contours, "; ")),
      [&entry](const std::string& text) {
        entry.contours.clear();
        for (const std::string_view name : split(text, ';')) {
          if (!trim(name).empty()) entry.contours.emplace_back(trim(name));
        }
      },
      "the targets; or names between semicolons");
  QComboBox* match = form.offer("Match on", entry.match, "the whole CT");
  form.number("Margin", entry.margin_mm, "mm");
  if (!entry.structures) return;
  offer_later(match, jobs, [path = entry.structures->path()] {
    const StructureFile file(path);
    Offers offers;
    for (const StructureFile::Entry& structure : file.entries()) offers.emplace_back(structure.name, structure.name);
    return offers;
  });
}

}  // namespace

void add_expected_fields(Form& form, std::optional<Vec6>& expected) {
  for (const int first : {0, 3}) {
    const auto set = [&expected, first](const Form::Numbers& given) {
      Vec6 all = expected.value_or(Vec6::Zero());
      all.segment<3>(first) = given.value_or(Vec3::Zero());
      expected = given || !all.isZero() ? std::optional(all) : std::nullopt;
    };
    form.numbers(first == 0 ? "Expected shifts" : "Expected rotations", 3,
                 expected ? Form::Numbers(expected->segment<3>(first)) : std::nullopt, set, first == 0 ? "mm" : "°",
                 "none");
  }
}

void fill_treatment_page(Form& form, std::optional<RadiotherapyEntry>& treatment, Jobs& jobs) {
  if (!treatment) {
    form.remark("For a couch correction, add the planning system's export as a folder, or give the plan here.");
    return form.button("Give a plan or an isocentre", [&treatment] { treatment.emplace(); });
  }
  RadiotherapyEntry& entry = *treatment;
  form.file("Plan", entry.plan, [&entry](const std::optional<Source>& file) { entry.plan = file; });
  form.numbers("Isocentre", entry.isocentre_mm, "mm", "the plan's");
  form.choice("Patient position", entry.position, "The plan's");
  form.number("Couch angle", entry.couch_degrees, "°", "the images'");
  form.heading("Match");
  add_structure_fields(form, entry, jobs);
  form.heading("Correction");
  static constexpr std::array kAxes{6, 4, 3};
  form.choice("Couch axes", {"6", "4: shifts and yaw", "3: shifts"},
              static_cast<int>(std::ranges::find(kAxes, entry.couch_axes) - kAxes.begin()),
              [&entry](int chosen) { entry.couch_axes = kAxes[chosen]; });
  form.number("Translation tolerance", entry.tolerance_mm, "mm");
  form.number("Angle tolerance", entry.tolerance_degrees, "°");
  add_expected_fields(form, entry.expected);
  form.tick("Nothing moved between the images", entry.is_simultaneous,
            [&entry](bool is_on) { entry.is_simultaneous = is_on; });
}

}  // namespace rayfit::gui

#include <fmt/ranges.h>

#include "core/case/anatomy.h"
#include "core/io/text.h"
#include "gui/forms/pages.h"

namespace rayfit::gui {
namespace {

std::vector<std::string> signed_axes() { return {"x", "y", "z", "-x", "-y", "-z"}; }

std::vector<std::string> between_commas(const std::string& text) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(text, ',')) parts.emplace_back(trim(part));
  return parts;
}

void add_axis_fields(Form& form, const QString& end, OwnAxes& own, bool has_preset) {
  const std::vector<std::string> axes = signed_axes();
  for (const int k : {0, 1}) {
    const char* label = std::array{" x", " y", " forward", " up"}[k + (has_preset ? 2 : 0)];
    std::string& axis = k == 0 ? own.forward : own.up;
    std::string& other = k == 0 ? own.up : own.forward;
    const auto chosen = std::ranges::find(axes, axis.substr(axis.starts_with('+') ? 1 : 0)) - axes.begin();
    form.choice(end + label, texts_of(axes), static_cast<int>(chosen), [&axis, &other, axes](int i) {
      if (other.ends_with(axes[i].back())) other = axis;
      axis = axes[i];
    });
  }
}

void add_derived_fields(Form& form, const QString& end, std::vector<DerivedLandmark>& derived) {
  for (std::size_t i = 0; i < derived.size(); ++i) {
    DerivedLandmark& one = derived[i];
    const QString label = QString("%1 derived %2").arg(end).arg(i + 1);
    form.text(label, one.name, "its name, such as hip centre");
    form.choice(label + " is a", one.construction);
    form.text(
        label + " of", fmt::format("{}", fmt::join(one.of, ", ")),
        [&one](const std::string& text) { one.of = between_commas(text); }, "names between commas, or such as head*");
  }
  form.button(QString("Derive a landmark of the %1").arg(end.toLower()), [&derived] { derived.emplace_back(); });
  if (!derived.empty())
    form.button(QString("Remove the %1's last one").arg(end.toLower()), [&derived] { derived.pop_back(); });
}

void add_landmark_fields(Form& form, const QString& end, AnatomicalLandmarks& landmarks, const JointEntry& joint,
                         const std::optional<PointsEntry<Vec3>>& of_object) {
  const Source* file = std::get_if<Source>(&landmarks.points);
  form.file(
      end + " landmarks", file != nullptr ? std::optional(*file) : std::nullopt,
      [&landmarks](const std::optional<Source>& given) { landmarks.points = given.value_or(Source()); },
      Form::Picks::file, file != nullptr ? "Slicer's markups, or .csv" : "those that the case holds");
  if (of_object)
    form.button(QString("Take the %1's points as they are now").arg(end.toLower()),
                [&landmarks, of_object] { landmarks.points = of_object.value(); });
  if (joint.preset) {
    form.remark(text_of(fmt::format("The preset takes: {}. Or name three of your own.",
                                    fmt::join(convention_of(*joint.preset).landmarks[end == "Parent" ? 0 : 1], ", "))));
  }
  form.text(end + " origin", landmarks.origin, "a landmark's name");
  form.text(end + " along", landmarks.along, "the first axis runs through it");
  form.text(end + " towards", landmarks.towards, "the second points to its side");
  form.text(end + " axes", landmarks.axes, "such as yz");
  add_derived_fields(form, end, landmarks.derived);
}

void add_end_fields(Form& form, const Case& input, JointEntry& joint, bool is_parent) {
  const QString end = is_parent ? "Parent" : "Child";
  std::string& object = is_parent ? joint.parent : joint.child;
  AnatomyEntry& anatomy = is_parent ? joint.parent_volume_from_anatomy : joint.child_volume_from_anatomy;
  const std::vector<std::string> names = input.object_names();
  const auto chosen =
      std::ranges::find(names, lower_case(object), [](const std::string& name) { return lower_case(name); });
  form.choice(end, texts_of(names), static_cast<int>(chosen - names.begin()),
              [&object, names](int i) { object = names[i]; });
  const std::optional<PointsEntry<Vec3>> points =
      chosen == names.end() ? std::nullopt : input.objects[chosen - names.begin()].points;

  QStringList kinds{"The object's own axes", "From a file", "From landmarks"};
  if (!is_parent) kinds << "As the parent's in a neutral frame";
  const bool is_matrix = std::holds_alternative<Mat4>(anatomy);
  if (is_matrix) kinds << "As the case states it";
  const int shown = static_cast<int>(is_matrix ? kinds.size() - 1 : anatomy.index());
  form.choice(end + " frame", kinds, shown, [&anatomy, points, shown](int kind) {
    if (kind == shown) return;
    anatomy = std::array<AnatomyEntry, 4>{OwnAxes{}, Source(), AnatomicalLandmarks{points.value_or(Source())},
                                          NeutralFrame{}}[kind];
  });
  if (auto* own = std::get_if<OwnAxes>(&anatomy)) add_axis_fields(form, end, *own, joint.preset.has_value());
  if (auto* file = std::get_if<Source>(&anatomy)) {
    form.file(
        end + " file", *file, [file](const std::optional<Source>& given) { *file = given.value_or(Source()); },
        Form::Picks::file, "a 4x4 matrix, or .tfm");
  }
  if (auto* landmarks = std::get_if<AnatomicalLandmarks>(&anatomy))
    add_landmark_fields(form, end, *landmarks, joint, points);
  if (auto* neutral = std::get_if<NeutralFrame>(&anatomy)) {
    form.whole(
        "Neutral frame", neutral->frame,
        [neutral](const std::optional<int>& frame) { neutral->frame = frame.value_or(0); }, "0");
    form.file(
        "Of the poses in", neutral->file, [neutral](const std::optional<Source>& given) { neutral->file = given; },
        Form::Picks::file, "this track");
  }
}

void add_angle_fields(Form& form, JointEntry& joint) {
  form.heading("Angles");
  if (!joint.preset) {
    form.choice("Order", joint.order);
    if (joint.order >= AxisOrder::xyx || joint.negative_elevation)
      form.tick("Negative elevation", joint.negative_elevation,
                [&joint](bool is_on) { joint.negative_elevation = is_on; });
    if (joint.side == Side::left) form.choice("Lateral axis", joint.lateral_axis, "z, unless that cannot be");
    form.numbers(
        "Signs", 3, joint.signs, [&joint](const Form::Numbers& signs) { joint.signs = signs.value_or(Vec3::Ones()); },
        "", "1");
  }
  const auto set_coordinates = [&joint](const std::string& text) {
    if (text.empty()) return joint.coordinates.reset();
    const std::vector<std::string> names = between_commas(text);
    if (names.size() != 6) throw InputError("give six names between commas, the angles first; any may be empty");
    std::ranges::copy(names, joint.coordinates.emplace().begin());
  };
  form.text("OpenSim names", joint.coordinates ? fmt::format("{}", fmt::join(*joint.coordinates, ", ")) : "",
            set_coordinates, "from the joint's name");
}

void add_attachment_field(Form& form, const QString& label, std::variant<Vec3, std::string>& place) {
  const Vec3* point = std::get_if<Vec3>(&place);
  const auto set = [&place](const std::string& text) {
    const std::optional<std::vector<double>> numbers = parse_numbers(text);
    place = text;
    if (numbers && numbers->size() == 3) place = Vec3(numbers->data());
  };
  form.text(label, point != nullptr ? fmt::format("{}", fmt::join(*point, " ")) : std::get<std::string>(place), set,
            "a point's name, or x y z");
}

void add_contact_fields(Form& form, JointEntry& joint) {
  form.heading("Contact and lengths");
  form.choice("Contact", {"Not measured", "Measured"}, joint.contact ? 1 : 0, [&joint](int chosen) {
    joint.contact = chosen == 1 ? std::optional(joint.contact.value_or(ContactEntry{})) : std::nullopt;
  });
  if (joint.contact) {
    for (std::optional<Source>* surface : {&joint.contact->parent_surface, &joint.contact->child_surface}) {
      form.file(
          surface == &joint.contact->parent_surface ? "Parent surface" : "Child surface", *surface,
          [surface](const std::optional<Source>& given) { *surface = given; }, Form::Picks::file,
          "its own; or an insert or cartilage");
    }
  }
  for (std::size_t i = 0; i < joint.distances.size(); ++i) {
    const QString label = QString("Length %1").arg(i + 1);
    form.text(label, joint.distances[i].name, "its name, such as ACL");
    add_attachment_field(form, label + " on the parent", joint.distances[i].ends[0]);
    add_attachment_field(form, label + " on the child", joint.distances[i].ends[1]);
  }
  form.button("Add a length", [&joint] { joint.distances.push_back({"", {std::string(), std::string()}}); });
  if (!joint.distances.empty()) form.button("Remove the last length", [&joint] { joint.distances.pop_back(); });
}

}  // namespace

void fill_joint_page(Form& form, Draft& draft, std::size_t index) {
  JointEntry& joint = draft.input.joints[index];
  form.text("Name", joint.name);
  // No check can tell a left implant from a right one, so a preset is chosen together with its side.
  QStringList presets("none");
  for (const QString& preset : texts_of(names_of<JointPreset>())) {
    for (const QString& side : texts_of(names_of<Side>())) presets.push_back(QString("%1 %2").arg(side, preset));
  }
  form.choice("Preset", presets,
              joint.preset ? 1 + 2 * static_cast<int>(*joint.preset) + static_cast<int>(joint.side) : 0,
              [&joint](int chosen) {
                if (chosen == 0) return joint.preset.reset();
                joint.preset = static_cast<JointPreset>((chosen - 1) / 2);
                joint.side = static_cast<Side>((chosen - 1) % 2);
                const JointEntry plain;
                std::tie(joint.order, joint.lateral_axis, joint.signs, joint.negative_elevation) =
                    std::tie(plain.order, plain.lateral_axis, plain.signs, plain.negative_elevation);
                if (joint.name.starts_with("joint")) joint.name = name_of(*joint.preset);
              });
  if (!joint.preset) form.choice("Side", joint.side);
  for (const bool is_parent : {true, false}) add_end_fields(form, draft.input, joint, is_parent);
  add_contact_fields(form, joint);
  add_angle_fields(form, joint);
}

}  // namespace rayfit::gui

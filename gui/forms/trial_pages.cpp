#include "core/io/text.h"
#include "gui/forms/pages.h"

namespace rayfit::gui {
namespace {

void add_landmark_fields(Form& form, const QString& end, AnatomicalLandmarks& landmarks) {
  const Source* file = std::get_if<Source>(&landmarks.points);
  form.file(
      end + " landmarks", file != nullptr ? std::optional(*file) : std::nullopt,
      [&landmarks](const std::optional<Source>& given) { landmarks.points = given.value_or(Source()); },
      Form::Picks::file, file != nullptr ? "Slicer's markups, or .csv" : "those that the case holds");
  form.text(end + " origin", landmarks.origin, "a landmark's name");
  form.text(end + " along", landmarks.along, "the first axis runs through it");
  form.text(end + " towards", landmarks.towards, "the second points to its side");
  form.text(end + " axes", landmarks.axes, "such as yz");
}

void add_end_fields(Form& form, const Case& input, const QString& end, std::string& object, AnatomyEntry& anatomy) {
  const std::vector<std::string> names = input.object_names();
  const auto chosen =
      std::ranges::find(names, lower_case(object), [](const std::string& name) { return lower_case(name); });
  form.choice(end, texts_of(names), static_cast<int>(chosen - names.begin()),
              [&object, names](int i) { object = names[i]; });

  const Mat4* matrix = std::get_if<Mat4>(&anatomy);
  const QString own = matrix != nullptr && !matrix->isIdentity() ? "As the case states it" : "The object's own axes";
  form.choice(end + " frame", {own, "From a file", "From three landmarks"}, static_cast<int>(anatomy.index()),
              [&anatomy, &input, &object](int kind) {
                if (std::cmp_equal(kind, anatomy.index())) return;
                const auto& points = input.objects[input.object_named(object)].points;
                anatomy = std::array<AnatomyEntry, 3>{Mat4(Mat4::Identity()), Source(),
                                                      AnatomicalLandmarks{points.value_or(Source())}}[kind];
              });
  if (auto* file = std::get_if<Source>(&anatomy)) {
    form.file(
        end + " file", *file, [file](const std::optional<Source>& given) { *file = given.value_or(Source()); },
        Form::Picks::file, "a 4x4 matrix, or .tfm");
  }
  if (auto* landmarks = std::get_if<AnatomicalLandmarks>(&anatomy)) add_landmark_fields(form, end, *landmarks);
}

void set_coordinates(JointEntry& joint, const std::string& text) {
  if (text.empty()) return joint.coordinates.reset();
  const std::vector<std::string_view> names = split(text, ',');
  if (names.size() != 6) throw InputError("give six names between commas, the angles first; any may be empty");
  std::ranges::transform(names, joint.coordinates.emplace().begin(),
                         [](std::string_view name) { return std::string(trim(name)); });
}

}  // namespace

void fill_joint_page(Form& form, Draft& draft, std::size_t index) {
  JointEntry& joint = draft.input.joints[index];
  form.text("Name", joint.name);
  add_end_fields(form, draft.input, "Parent", joint.parent, joint.parent_volume_from_anatomy);
  add_end_fields(form, draft.input, "Child", joint.child, joint.child_volume_from_anatomy);
  form.heading("Angles");
  form.choice("Order", joint.order);
  if (joint.order >= AxisOrder::xyx || joint.negative_elevation)
    form.tick("Negative elevation", joint.negative_elevation,
              [&joint](bool is_on) { joint.negative_elevation = is_on; });
  form.choice("Side", joint.side);
  if (joint.side == Side::left) form.choice("Lateral axis", joint.lateral_axis);
  form.numbers(
      "Signs", 3, joint.signs, [&joint](const Form::Numbers& signs) { joint.signs = signs.value_or(Vec3::Ones()); }, "",
      "1");
  form.text(
      "OpenSim names", joint.coordinates ? fmt::format("{}", fmt::join(*joint.coordinates, ", ")) : "",
      [&joint](const std::string& text) { set_coordinates(joint, text); }, "from the joint's name");
}

void fill_trial_page(Form& form, TrialEntry& trial) {
  form.remark("These are for sequences. Frames count from 0.");
  form.number("Frame rate", trial.frame_rate_hz, "Hz", "the video's");
  form.whole(
      "First frame", trial.first, [&trial](const std::optional<int>& first) { trial.first = first.value_or(0); }, "0");
  form.whole(
      "Last frame", trial.last, [&trial](const std::optional<int>& last) { trial.last = last; }, "the last");
}

}  // namespace rayfit::gui

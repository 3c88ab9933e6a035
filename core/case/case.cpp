#include "core/case/case.h"

#include <algorithm>

#include "core/io/text.h"

namespace rayfit {
namespace {

template <class Entry, class Fallback>
std::vector<std::string> names_in(const std::vector<Entry>& entries, const Fallback& unnamed) {
  std::vector<std::string> names(entries.size());
  std::ranges::transform(entries, names.begin(), &Entry::name);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!names[i].empty()) continue;
    std::string name = unnamed(i);
    while (std::ranges::count(names, name) > 0) name += fmt::format("-{}", i);
    names[i] = name;
  }
  return names;
}

}  // namespace

void ObjectEntry::set_initial_pose(PoseEntry pose) {
  initial = std::move(pose);
  landmarks.reset();
}

bool ViewEntry::awaits_header() const {
  return !image && !frames && camera_kind != CameraKind::unknown && std::holds_alternative<HeaderCamera>(camera);
}

bool Case::is_sequence() const {
  return std::ranges::any_of(views, [](const ViewEntry& view) { return view.frames && !view.frame; });
}

std::vector<std::string> Case::object_names() const {
  return names_in(objects, [&](std::size_t index) {
    const Source& volume = objects[index].volume;
    // A folder of slices is often named after the patient.
    if (volume.array() != nullptr || volume.is_folder()) return neutral_name(index);
    const std::string name = volume.path().filename().string();
    return name_as_text(name.substr(0, name.size() - extension_of(volume.path()).size()));
  });
}

std::size_t Case::object_named(const std::string& name) const {
  const std::vector<std::string> names = object_names();
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, lower_case(name), lower_case);
  for (std::size_t i = 0; i < names.size() && found == names.end(); ++i) {
    if (name == neutral_name(i)) return i;
  }
  if (found == names.end())
    throw InputError(fmt::format("there is no object '{}'; expected one of {}", name, fmt::join(names, ", ")));
  return found - names.begin();
}

std::set<std::size_t> Case::objects_named(std::span<const std::string> names) const {
  std::set<std::size_t> indices;
  for (const std::string& name : names) indices.insert(naming(file, [&] { return object_named(name); }));
  while (names.empty() && indices.size() < objects.size()) indices.insert(indices.size());
  return indices;
}

std::vector<std::string> Case::view_names() const {
  return names_in(views, [](std::size_t index) { return fmt::format("view{}", index); });
}

Mat4 frame_from_axes(const OwnAxes& own) {
  const auto direction = [](const std::string& name) -> Vec3 {
    const std::vector<std::string> names{"x", "y", "z", "-x", "-y", "-z", "+x", "+y", "+z"};
    const auto index = static_cast<int>(std::ranges::find(names, name) - names.begin());
    if (index == std::ssize(names))
      throw InputError(fmt::format(R"(expected an axis such as "y" or "-y", not "{}")", name));
    return (index / 3 == 1 ? -1 : 1) * Vec3::Unit(index % 3);
  };
  Mat3 axes;
  axes << direction(own.forward), direction(own.up), direction(own.forward).cross(direction(own.up));
  if (axes.col(2).isZero()) throw InputError("forward and up must be different axes");
  return motion_about(Vec3::Zero(), axes, own.origin).matrix();
}

}  // namespace rayfit

#include "core/io/formats/slicer_bundle.h"

#include <fmt/ranges.h>

#include <bit>
#include <iomanip>
#include <sstream>

#include "core/io/text.h"

namespace rayfit {
namespace {

/// The scene's own matrices are in RAS. The data files say that they are in LPS, and Slicer turns them as it reads.
Mat4 ras_from_lps() { return Eigen::Vector4d(-1, -1, 1, 1).asDiagonal(); }

std::string spaced_rows(const Mat4& matrix) {
  const Mat4 transposed = matrix.transpose();
  return fmt::format("{}", fmt::join(transposed.data(), transposed.data() + 16, " "));
}

void set_attributes(pugi::xml_node node, std::initializer_list<std::pair<const char*, std::string>> attributes) {
  for (const auto& [name, value] : attributes) node.append_attribute(name) = value.c_str();
}

std::string id_of(pugi::xml_node node) { return node.attribute("id").value(); }

std::string quoted_cell(const std::string& text) {
  return (std::ostringstream() << std::quoted(printable(text), '"', '"')).str();
}

std::string nrrd_header(const Volume& volume, const char* type) {
  const auto column = [&](int index) {
    const Vec3 vector = volume.volume_from_voxel.matrix().col(index).head<3>();
    return fmt::format("({},{},{})", vector.x(), vector.y(), vector.z());
  };
  return fmt::format(
      "NRRD0004\ntype: {}\ndimension: 3\nspace: left-posterior-superior\nsizes: {}\nspace directions: {} {} {}\n"
      "kinds: domain domain domain\nendian: {}\nencoding: raw\nspace origin: {}\n\n",
      type, fmt::join(volume.size, " "), column(0), column(1), column(2),
      std::endian::native == std::endian::big ? "big" : "little", column(3));
}

template <class Sample>
std::string_view bytes_in(const std::vector<Sample>& samples) {
  return {reinterpret_cast<const char*>(samples.data()), samples.size() * sizeof(Sample)};
}

}  // namespace

SlicerBundle::SlicerBundle(Outputs& outputs, const Path& file)
    : archive_(outputs, file), scene_(document_.append_child("MRML")) {
  set_attributes(scene_, {{"version", "Slicer 5.0.0"}});
  archive_.add("rayfit/rayfit-scene-1.txt", {"A registration by rayfit. Open the whole .mrb file in 3D Slicer.\n"});
}

pugi::xml_node SlicerBundle::append(const char* tag, const std::string& kind) {
  const pugi::xml_node node = scene_.append_child(tag);
  set_attributes(node, {{"id", fmt::format("vtkMRML{}Node{}", kind, ++counts_[kind])}});
  return node;
}

pugi::xml_node SlicerBundle::append_data(const char* tag, const std::string& kind, const Node& node,
                                         pugi::xml_node display, pugi::xml_node storage) {
  std::string references = storage.empty() ? "" : fmt::format("display:{};storage:{};", id_of(display), id_of(storage));
  if (!node.transform.empty()) references += fmt::format("transform:{};", node.transform);
  const pugi::xml_node data = append(tag, kind);
  set_attributes(
      data, {{"name", printable(node.name)}, {"description", printable(node.description)}, {"references", references}});
  return data;
}

void SlicerBundle::store(pugi::xml_node storage, const char* extension, std::initializer_list<std::string_view> parts) {
  const std::string name = fmt::format("Data/{}{}", ++files_, extension);
  set_attributes(storage, {{"fileName", name}});
  archive_.add("rayfit/" + name, parts);
}

std::string SlicerBundle::add_transform(const Node& node, const Rigid& parent_from_child) {
  const pugi::xml_node transform = append_data("LinearTransform", "LinearTransform", node, {}, {});
  set_attributes(transform, {{"matrixTransformToParent",
                              spaced_rows(ras_from_lps() * parent_from_child.matrix() * ras_from_lps())}});
  return id_of(transform);
}

std::string SlicerBundle::add_volume(const Node& node, const Volume& volume) {
  const pugi::xml_node storage = append("VolumeArchetypeStorage", "VolumeArchetypeStorage");
  const auto is_short = [](float value) { return value == std::round(value) && std::abs(value) < 32768; };
  if (std::ranges::all_of(volume.voxels, is_short)) {
    const std::vector<std::int16_t> samples(volume.voxels.begin(), volume.voxels.end());
    store(storage, ".nrrd", {nrrd_header(volume, "short"), bytes_in(samples)});
  } else {
    store(storage, ".nrrd", {nrrd_header(volume, "float"), bytes_in(volume.voxels)});
  }
  const pugi::xml_node display = append("VolumeDisplay", "ScalarVolumeDisplay");
  set_attributes(display, {{"colorNodeID", "vtkMRMLColorTableNodeGrey"}, {"autoWindowLevel", "1"}});
  return id_of(append_data("Volume", "ScalarVolume", node, display, storage));
}

void SlicerBundle::add_model(const Node& node, const Mesh& mesh, Look look) {
  std::string text = fmt::format("# vtk DataFile Version 3.0\nSPACE=LPS\nASCII\nDATASET POLYDATA\nPOINTS {} double\n",
                                 mesh.vertices.size());
  for (const Vec3& vertex : mesh.vertices) text += fmt::format("{} {} {}\n", vertex.x(), vertex.y(), vertex.z());
  text += fmt::format("POLYGONS {} {}\n", mesh.triangles.size(), 4 * mesh.triangles.size());
  for (const std::array<int, 3>& triangle : mesh.triangles) text += fmt::format("3 {}\n", fmt::join(triangle, " "));
  const pugi::xml_node storage = append("ModelStorage", "ModelStorage");
  set_attributes(storage, {{"coordinateSystem", "LPS"}});
  store(storage, ".vtk", {text});
  const bool is_solid = look == Look::solid;
  const pugi::xml_node display = append("ModelDisplay", "ModelDisplay");
  set_attributes(display, {{"color", is_solid ? "0.95 0.75 0.35" : "0.3 0.6 0.9"},
                           {"representation", is_solid ? "2" : "1"},
                           {"lighting", is_solid ? "true" : "false"}});
  append_data("Model", "Model", node, display, storage);
}

void SlicerBundle::add_points(const Node& node, const std::map<std::string, Vec3>& points) {
  std::string table =
      "# Markups fiducial file version = 5.0\n# CoordinateSystem = LPS\n"
      "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n";
  for (int id = 0; const auto& [label, point] : points)
    table += fmt::format("{},{},{},{},0,0,0,1,1,1,1,{},,\n", ++id, point.x(), point.y(), point.z(), quoted_cell(label));
  const pugi::xml_node storage = append("MarkupsFiducialStorage", "MarkupsFiducialStorage");
  store(storage, ".fcsv", {table});
  const pugi::xml_node display = append("MarkupsFiducialDisplay", "MarkupsFiducialDisplay");
  set_attributes(display, {{"pointLabelsVisibility", "true"}});
  append_data("MarkupsFiducial", "MarkupsFiducial", node, display, storage);
}

void SlicerBundle::show_slice(const std::string& volume_id, const Volume& volume, const Rigid& world_from_volume,
                              bool is_in_3d) {
  constexpr std::array kViews{std::pair("Red", "0.95 0.29 0.2"), std::pair("Green", "0.43 0.69 0.29"),
                              std::pair("Yellow", "0.93 0.84 0.3")};
  if (slices_ == kViews.size()) return;
  const std::string name = kViews[slices_].first;
  const Mat3 steps = world_from_volume.linear() * volume.volume_from_voxel.linear();
  const Vec3 right = steps.col(0).normalized();
  const Vec3 normal = steps.col(1).cross(right).normalized();
  Mat4 world_from_slice = Mat4::Identity();
  world_from_slice.topRows<3>() << right, normal.cross(right), normal, world_from_volume * volume.centre();
  const double field = std::max(volume.size[0] * volume.spacing().x(), volume.size[1] * volume.spacing().y());
  set_attributes(scene_.append_child("Slice"), {{"id", "vtkMRMLSliceNode" + name},
                                                {"name", name},
                                                {"singletonTag", name},
                                                {"layoutName", name},
                                                {"layoutLabel", name.substr(0, 1)},
                                                {"layoutColor", kViews[slices_++].second},
                                                {"fieldOfView", fmt::format("{0} {0} 1", field)},
                                                {"sliceToRAS", spaced_rows(ras_from_lps() * world_from_slice)},
                                                {"sliceVisibility", is_in_3d ? "true" : "false"}});
  set_attributes(scene_.append_child("SliceComposite"), {{"id", "vtkMRMLSliceCompositeNode" + name},
                                                         {"singletonTag", name},
                                                         {"layoutName", name},
                                                         {"backgroundVolumeID", volume_id}});
}

void SlicerBundle::finish() {
  std::ostringstream text;
  document_.save(text, " ");
  archive_.add("rayfit/scene.mrml", {text.str()});
  archive_.finish();
}

}  // namespace rayfit

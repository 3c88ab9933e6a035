#include "core/workflow/curves/joint_contact.h"

#include <algorithm>

#include "core/geometry/kinematics.h"
#include "core/image/interpolation.h"
#include "core/image/surface.h"
#include "core/io/formats/mesh_file.h"

namespace rayfit {
namespace {

void assume(const std::string& assumption, Findings& findings) {
  if (std::ranges::count(findings.assumptions, assumption) == 0) findings.assumptions.push_back(assumption);
}

bool is_one_body(const Object& object) {
  constexpr double kMaskedShare = 0.3;
  const Volume& volume = *object.volume;
  const auto empty = static_cast<double>(std::ranges::count(volume.voxels, volume.empty_value()));
  return object.is_labelled || volume.material ||
         (volume.units == Units::density && empty > kMaskedShare * static_cast<double>(volume.voxels.size()));
}

/// An insert or a cartilage lies against its body, and is about as large as that is wide.
void require_to_fit(const Path& file, const Mesh& surface, const Object& object) {
  constexpr double kMostApartMm = 10;
  constexpr double kMostRatio = 6;
  const Volume& volume = *object.volume;
  const Eigen::AlignedBox3d body =
      volume.mesh ? volume.mesh->box() : voxel_box(volume).transformed(volume.volume_from_voxel);
  Vec3 sides = body.sizes();
  std::ranges::sort(sides);
  const double length = surface.box().sizes().maxCoeff();
  if (length > kMostRatio * sides[2] || (kMostRatio * length < sides[1] && is_one_body(object)))
    refuse(file, "it is {:.3g} mm long, and '{}' {:.3g} mm; is it in mm?", length, object.name, sides[2]);
  if (const double apart = body.exteriorDistance(surface.box()); apart > kMostApartMm)
    refuse(file, "it lies {:.0f} mm or more from '{}', but must be in that one's frame", apart, object.name);
}

std::shared_ptr<const Mesh> contact_surface(const std::optional<Source>& given, const Object& object,
                                            Findings& findings) {
  if (given) {
    Warnings warnings;
    auto mesh = std::make_shared<const Mesh>(read_mesh(given->path(), warnings));
    for (const Diagnostic& warning : warnings) findings.warn(warning);
    require_to_fit(given->path(), *mesh, object);
    return mesh;
  }
  const Volume& volume = *object.volume;
  if (volume.mesh) return volume.mesh;
  auto mesh = std::make_shared<const Mesh>(is_one_body(object) ? outside_of(volume) : Mesh());
  if (mesh->triangles.empty())
    throw Refusal({Code::no_surface,
                   fmt::format("'{}' is neither a mesh nor a segmented bone, so it has no surface to make contact with",
                               object.name)});
  assume(fmt::format("the surface of '{}' is that of its voxels, and is good to about {:.1f} mm", object.name,
                     volume.spacing().maxCoeff() / 2),
         findings);
  return mesh;
}

/// Two are about as wide as they are deep, and as the whole femur is.
bool is_one_condyle(const Mesh& surface, const Object& femur, const Rigid& volume_from_anatomy) {
  constexpr double kLeastShare = 0.65;
  const Breadth own = breadth_at_knee(surface.vertices, volume_from_anatomy, true);
  const std::shared_ptr<const Mesh>& whole = femur.volume->mesh;
  const double whole_mm = whole ? breadth_at_knee(whole->vertices, volume_from_anatomy, true).width_mm : 0;
  return own.width_mm < kLeastShare * std::max(own.depth_mm, whole_mm);
}

}  // namespace

std::shared_ptr<const Contact> contact_of(const Joint& joint, std::span<const Object> objects, Findings& findings) {
  if (!joint.entry.contact) return nullptr;
  if (objects[joint.parent].is_deformable || objects[joint.child].is_deformable)
    throw InputError("contact is between rigid bodies, and one of these is deformable");
  const auto parent = contact_surface(joint.entry.contact->parent_surface, objects[joint.parent], findings);
  const auto child = contact_surface(joint.entry.contact->child_surface, objects[joint.child], findings);
  if (joint.entry.preset != JointPreset::knee) return std::make_shared<Contact>(parent, child, std::nullopt);
  if (!is_one_condyle(*parent, objects[joint.parent], joint.parent_volume_from_anatomy))
    return std::make_shared<Contact>(parent, child, joint.parent_volume_from_anatomy);
  assume(fmt::format("the parent's surface in joint '{}' is a single condyle, as it is so narrow", joint.entry.name),
         findings);
  return std::make_shared<Contact>(parent, child, std::nullopt);
}

}  // namespace rayfit

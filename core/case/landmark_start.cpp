#include "core/case/landmark_start.h"

#include "core/io/dicom/tags.h"
#include "core/io/formats/landmark_file.h"

namespace rayfit {
namespace {

/// A file's, or those written in the case as {"label": [numbers]}.
LandmarkSet landmarks_of(const JsonValue& source, const Path& folder, int dimensions) {
  if (source.json().is_string()) return read_landmarks(source.path(folder));
  if (!source.json().is_object()) source.refuse("expected a file's name, or points by their labels");
  LandmarkSet set{.in_pixels = dimensions == 2};
  for (const auto& [label, point] : source.json().items()) {
    (set.points[label] = Vec3::Zero()).head(dimensions) = source[label].numbers(dimensions);
  }
  return set;
}

/// Where 3D Slicer shows an image's pixels, in LPS mm.
Eigen::Affine2d physical_from_pixel(const JsonValue& source, const LoadedView& view) {
  Eigen::Affine2d placed = Eigen::Affine2d::Identity();
  if (const std::optional<VoxelFrame> frame = view.file ? view.file->physical_frame() : std::nullopt) {
    placed.affine() << (*frame)[0][0], (*frame)[1][0], (*frame)[3][0], (*frame)[0][1], (*frame)[1][1], (*frame)[3][1];
  } else if (const DicomFile* header = view.file ? view.file->dicom() : nullptr) {
    std::vector<double> spacing =
        header->numbers(header->text(tag::kModality) == "RTIMAGE" ? tag::kImagePlaneSpacing : tag::kImagerPixelSpacing);
    if (spacing.size() == 2 && spacing[0] > 0 && spacing[1] > 0) placed.scale(Vec2(spacing[1], spacing[0]));
  } else if (view.file && extension_of(view.file->path()).starts_with(".tif")) {
    source.refuse(
        "Slicer scales a TIFF by its dpi, so its points cannot be placed; give the pixels in a table of label, u, v");
  }
  return placed;
}

}  // namespace

LandmarkPose start_from_landmarks(const JsonValue& landmarks, const Path& folder,
                                  const std::vector<LoadedView>& views) {
  landmarks.allow_keys({"volume", "views"});
  const LandmarkSet in_volume = landmarks_of(landmarks["volume"], folder, 3);
  if (in_volume.in_pixels) landmarks["volume"].refuse("these points need three coordinates each");
  const std::vector<JsonValue> sources = landmarks["views"].items();
  if (sources.size() != views.size())
    landmarks["views"].refuse("expected one entry for each view, null where it has no landmarks");

  std::vector<Landmark> pairs;
  std::vector<Camera> cameras;
  for (std::size_t i = 0; i < views.size(); ++i) {
    cameras.push_back(views[i].view.camera);
    if (sources[i].json().is_null()) continue;
    const LandmarkSet seen = landmarks_of(sources[i], folder, 2);
    const Eigen::Affine2d pixel_from_stored =
        seen.in_pixels ? Eigen::Affine2d::Identity() : physical_from_pixel(sources[i], views[i]).inverse();
    for (const auto& [label, point] : seen.points) {
      const auto partner = in_volume.points.find(label);
      if (partner == in_volume.points.end()) sources[i].refuse(fmt::format("the volume has no landmark '{}'", label));
      const Vec2 pixel = pixel_from_stored * point.head<2>();
      if (!cameras[i].sees(cameras[i].source() + cameras[i].ray(pixel), 0.25)) {
        sources[i].refuse(fmt::format("the landmark '{}' is at pixel ({:.0f}, {:.0f}), well outside the image", label,
                                      pixel.x(), pixel.y()));
      }
      pairs.push_back({partner->second, static_cast<int>(i), pixel});
    }
  }
  return pose_from_landmarks(pairs, cameras);
}

}  // namespace rayfit

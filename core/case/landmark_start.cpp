#include "core/case/landmark_start.h"

#include "core/io/dicom/tags.h"
#include "core/io/formats/landmark_file.h"

namespace rayfit {
namespace {

template <class Point>
LandmarkSet landmarks_of(const PointsEntry<Point>& entry) {
  if (const auto* file = std::get_if<Source>(&entry)) return read_landmarks(file->path());
  LandmarkSet set{.in_pixels = std::is_same_v<Point, Vec2>};
  for (const auto& [label, point] : std::get<1>(entry)) (set.points[label] = Vec3::Zero()).head(point.size()) = point;
  return set;
}

/// Where 3D Slicer shows an image's pixels, in LPS mm.
Eigen::Affine2d physical_from_pixel(const LoadedView& view) {
  Eigen::Affine2d placed = Eigen::Affine2d::Identity();
  if (const std::optional<VoxelFrame> frame = view.file ? view.file->physical_frame() : std::nullopt) {
    placed.affine() << (*frame)[0][0], (*frame)[1][0], (*frame)[3][0], (*frame)[0][1], (*frame)[1][1], (*frame)[3][1];
  } else if (const DicomFile* header = view.file ? view.file->dicom() : nullptr) {
    std::vector<double> spacing =
        header->numbers(header->text(tag::kModality) == "RTIMAGE" ? tag::kImagePlaneSpacing : tag::kImagerPixelSpacing);
    if (spacing.size() == 2 && spacing[0] > 0 && spacing[1] > 0) placed.scale(Vec2(spacing[1], spacing[0]));
  } else if (view.file && extension_of(view.file->path()).starts_with(".tif")) {
    throw InputError(
        "Slicer scales a TIFF by its dpi, so its points cannot be placed; give the pixels in a table of label, u, v");
  }
  return placed;
}

void add_pairs(const LandmarkSet& in_volume, const LandmarkSet& seen, const LoadedView& view, int index,
               std::vector<Landmark>& pairs) {
  const Camera& camera = view.view.camera;
  const Eigen::Affine2d pixel_from_stored =
      seen.in_pixels ? Eigen::Affine2d::Identity() : physical_from_pixel(view).inverse();
  for (const auto& [label, point] : seen.points) {
    const auto partner = in_volume.points.find(label);
    if (partner == in_volume.points.end()) throw InputError(fmt::format("the volume has no landmark '{}'", label));
    const Vec2 pixel = pixel_from_stored * point.head<2>();
    if (!camera.sees(camera.source() + camera.ray(pixel), 0.25)) {
      throw InputError(fmt::format("the landmark '{}' is at pixel ({:.0f}, {:.0f}), well outside the image", label,
                                   pixel.x(), pixel.y()));
    }
    pairs.push_back({partner->second, index, pixel});
  }
}

}  // namespace

LandmarkPose start_from_landmarks(const LandmarksEntry& landmarks, const std::vector<LoadedView>& views) {
  const LandmarkSet in_volume = landmarks_of(landmarks.volume);
  if (in_volume.in_pixels) throw InputError("the volume's points need three coordinates each");
  std::vector<Landmark> pairs;
  std::vector<Camera> cameras;
  for (int i = 0; i < std::ssize(views); ++i) {
    cameras.push_back(views[i].view.camera);
    if (const auto& seen = landmarks.views[i])
      at_place(place_of("views", i), [&] { add_pairs(in_volume, landmarks_of(*seen), views[i], i, pairs); });
  }
  return pose_from_landmarks(pairs, cameras);
}

}  // namespace rayfit

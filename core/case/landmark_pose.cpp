#include "core/case/landmark_pose.h"

#include "core/io/dicom/tags.h"
#include "core/io/formats/landmark_file.h"

namespace rayfit {
namespace {

template <class Point>
LandmarkSet landmarks_of(const PointsEntry<Point>& entry, Warnings& warnings) {
  if (const auto* file = std::get_if<Source>(&entry)) {
    LandmarkSet set = read_landmarks(file->path());
    warnings.insert(warnings.end(), set.warnings.begin(), set.warnings.end());
    return set;
  }
  LandmarkSet set{.in_pixels = std::is_same_v<Point, Vec2>};
  for (const auto& [label, point] : std::get<1>(entry)) (set.points[label] = Vec3::Zero()).head(point.size()) = point;
  return set;
}

/// Which spacing ITK takes depends on its version and the image's class, so the header must leave it no choice.
Vec2 shown_spacing(const DicomFile& header) {
  std::optional<Vec2> spacing;
  bool is_plain = header.text(tag::kImagePosition).find_first_of("123456789") == std::string::npos;
  for (const Tag& tag :
       {tag::kImagePlaneSpacing, tag::kImagerPixelSpacing, tag::kPixelSpacing, tag::kScannedPixelSpacing}) {
    const std::vector<double> given = header.numbers(tag);
    if (given.size() != 2 || !(given[0] > 0 && given[1] > 0)) continue;
    is_plain = is_plain && (!spacing || spacing->isApprox(Vec2(given[1], given[0]), 1e-4));
    spacing = Vec2(given[1], given[0]);
  }
  if (is_plain) return spacing.value_or(Vec2::Ones());
  refuse(header.path(),
         "it has a position or several spacings, so the scale of Slicer's points is not known; give the pixels in a "
         "table of label, u, v");
}

/// Where 3D Slicer shows an image's pixels, in LPS mm.
Eigen::Affine2d physical_from_pixel(const LoadedView& view, Warnings& warnings) {
  Eigen::Affine2d placed = Eigen::Affine2d::Identity();
  if (const std::optional<VoxelFrame> frame = view.file ? view.file->physical_frame() : std::nullopt) {
    placed.affine() << (*frame)[0][0], (*frame)[1][0], (*frame)[3][0], (*frame)[0][1], (*frame)[1][1], (*frame)[3][1];
    std::ranges::copy(view.file->frame_warnings(), std::back_inserter(warnings));
  } else if (const DicomFile* header = view.file ? view.file->dicom() : nullptr) {
    placed.scale(shown_spacing(*header));
  } else if (view.file && extension_of(view.file->path()).starts_with(".tif")) {
    throw InputError(
        "Slicer scales a TIFF by its dpi, so its points cannot be placed; give the pixels in a table of label, u, v");
  } else if (view.file) {
    placed.scale(view.file->print_spacing());
  }
  return placed;
}

void add_pairs(const LandmarkSet& in_volume, const LandmarkSet& seen, const LoadedView& view, int index,
               std::vector<Landmark>& pairs, Warnings& warnings) {
  const Camera& camera = view.view.camera;
  const Eigen::Affine2d pixel_from_stored =
      seen.in_pixels ? Eigen::Affine2d::Identity() : physical_from_pixel(view, warnings).inverse();
  for (const auto& [label, point] : seen.points) {
    const auto partner = in_volume.points.find(label);
    if (partner == in_volume.points.end()) throw InputError(fmt::format("the volume has no landmark '{}'", label));
    const Vec2 stored = pixel_from_stored * point.head<2>();
    const Vec2 pixel = view.view.distortion ? view.view.distortion->corrected(stored) : stored;
    if (!camera.sees(camera.point_at(pixel, 1), 0.25)) {
      throw InputError(fmt::format("the landmark '{}' is at pixel ({:.0f}, {:.0f}), well outside the image", label,
                                   pixel.x(), pixel.y()));
    }
    pairs.push_back({partner->second, index, pixel});
  }
}

}  // namespace

std::map<std::string, Vec3> read_points(const PointsEntry<Vec3>& entry, Warnings& warnings) {
  LandmarkSet set = landmarks_of(entry, warnings);
  if (set.in_pixels) {
    constexpr const char* kCause = "the volume's points each need a label and three coordinates";
    if (const Source* file = std::get_if<Source>(&entry)) refuse(file->path(), kCause);
    throw InputError(kCause);
  }
  return std::move(set.points);
}

LandmarkPose pose_from_landmarks(const LandmarksEntry& landmarks, const std::vector<LoadedView>& views,
                                 Warnings& warnings) {
  const LandmarkSet in_volume{read_points(landmarks.volume, warnings)};
  std::vector<Landmark> pairs;
  std::vector<Camera> cameras;
  for (int i = 0; i < std::ssize(views); ++i) {
    cameras.push_back(views[i].view.camera);
    if (const auto& seen = landmarks.views[i])
      at_place(place_of("views", i),
               [&] { add_pairs(in_volume, landmarks_of(*seen, warnings), views[i], i, pairs, warnings); });
  }
  return pose_from_landmarks(pairs, cameras);
}

}  // namespace rayfit

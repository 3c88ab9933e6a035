#include "core/results/xray_labels.h"

#include <algorithm>
#include <mutex>

#include "core/base/filters.h"
#include "core/base/parallel.h"
#include "core/base/version.h"
#include "core/io/pixels/writers.h"
#include "core/objective/renderer.h"
#include "core/results/coco.h"
#include "core/results/label_renderer.h"

namespace rayfit {
namespace {

Path view_file(const Path& folder, std::size_t view) { return folder / fmt::format("view{}.png", view); }

/// Empty if the pose holds for all of the object, and not only where it was judged.
std::string why_no_masks(const Object& given, const ObjectOutcome& object) {
  if (object.verdict != Verdict::trusted) return "its pose is not trusted";
  if (object.as_pose_alone().verdict != Verdict::trusted || object.shows_non_rigid_residual())
    return "some of its bone has moved";
  if (object.evidence.markers && object.evidence.markers->give_pose) return "its pose is that of its markers";
  if (given.focus) return "only one structure of it was matched";

  return "";
}

/// The view's values before any distortion was undone.
Image stored_image(const Result& result, std::size_t index) {
  const View& view = result.loaded.scene.views[index];
  if (!view.distortion) return *view.image;
  const LoadedView loaded = ViewReader(result.input.views[index], index, view.name).read();
  // No other reader has this file.
  return std::const_pointer_cast<XrayFile>(loaded.file)->read(loaded.frame_in_file).image;
}

/// Whole numbers that fit 16 bits stay as they are.
std::string png_of(Image image) {
  constexpr float kHighest = 65535;
  const ValueRange range = extremes_of(image);
  if (range.low >= 0 && range.high <= kHighest &&
      std::ranges::all_of(image.pixels, [](float value) { return value == std::floor(value); }))
    return encode_png(image, 1);
  for (float& value : image.pixels) value = range.place(value);
  return encode_png(image, kHighest);
}

/// Where each pixel of the stored image lies in one that is drawn through `drawn`.
Raster<Eigen::Vector2f> places_in(const Camera& drawn, const ViewOutcome& view) {
  Raster<Eigen::Vector2f> places(view.camera.width(), view.camera.height(), Eigen::Vector2f::Zero());
  const Eigen::Array2d scale =
      Eigen::Array2d(drawn.width(), drawn.height()) / Eigen::Array2d(places.width, places.height);
  parallel_for(places.height, 8, [&](int y) {
    for (int x = 0; x < places.width; ++x) {
      const Vec2 corrected = view.distortion ? view.distortion->corrected({x, y}) : Vec2(x, y);
      places(x, y) = ((corrected.array() + 0.5) * scale - 0.5).cast<float>();
    }
  });
  return places;
}

Json mask_on(const Raster<Eigen::Vector2f>& places, const Image& path, const Eigen::Vector2f& margin, float least_mm) {
  if (std::ranges::max(path.pixels) < least_mm) return nullptr;
  const Eigen::Array2f last(path.width - 1.001F, path.height - 1.001F);
  std::vector<std::uint8_t> mask(places.pixels.size());
  std::ranges::transform(places.pixels, mask.begin(), [&](const Eigen::Vector2f& place) {
    if (!place.allFinite()) return false;
    const Eigen::Array2f at = (place + margin).array().max(0).min(last);
    const int x = static_cast<int>(at.x());
    const int y = static_cast<int>(at.y());
    return bilinear({path(x, y), path(x + 1, y), path(x, y + 1), path(x + 1, y + 1), at.x() - static_cast<float>(x),
                     at.y() - static_cast<float>(y)}) >= least_mm;
  });
  return coco_mask(mask, places.width, places.height);
}

class XrayLabels {
 public:
  explicit XrayLabels(const Result& result) : result_(result), channels_(label_channels(result.loaded)) {
    const std::vector<ObjectOutcome>& objects = result.outcome.objects;
    for (const auto& [object, label] : channels_) ids_.push_back(label.value == 0 ? 0 : add_category(object, label));
    for (std::size_t i = 0; i < objects.size(); ++i) {
      const std::shared_ptr<const LabelMap>& map = result.loaded.objects[i].source.segmentation;
      for (std::size_t k = 0; map && k < map->absent.size(); ++k) add_category(i, map->absent[k]);
    }
    std::vector<std::string> landmarks;
    for (std::size_t i = 0; i < objects.size(); ++i) {
      const std::string cause = why_no_masks(result.loaded.scene.objects[i], objects[i]);
      const bool has_labels = has_any_label(i);
      poses_.push_back(cause.empty() && has_labels ? std::optional(objects[i].world_from_volume) : std::nullopt);
      if (has_labels && !cause.empty())
        left_out_.push_back(fmt::format("the masks of '{}', as {}", objects[i].name, cause));
      const ObjectEntry& entry = result.input.objects[i];
      if (poses_.back() && entry.segmentation && (entry.region || entry.label))
        left_out_.push_back(fmt::format("whatever of the labels of '{}' lies outside its {}", objects[i].name,
                                        entry.label ? "label" : "region"));
      for (const auto& [name, place] : result.loaded.scene.objects[i].points) {
        landmarks.push_back(objects.size() > 1 ? objects[i].name + "/" + name : name);
        const auto point = objects[i].points.find(name);
        const bool is_trusted = objects[i].verdict == Verdict::trusted && point != objects[i].points.end() &&
                                point->second.verdict == Verdict::trusted;
        points_.push_back(is_trusted ? &point->second : nullptr);
        if (!is_trusted) left_out_.push_back(fmt::format("the point '{}', as it is not trusted", landmarks.back()));
      }
    }
    if (!landmarks.empty()) landmarks_id_ = categories_.add_landmarks(landmarks);
  }

  Warnings write(Outputs& outputs, const Path& folder, const Device& device) {
    const std::vector<Path> files = xray_label_files(folder, result_.outcome.views.size());
    const bool has_masks = std::ranges::any_of(poses_, &std::optional<Rigid>::has_value);
    const bool has_any =
        has_masks || std::ranges::any_of(points_, [](const PlacedPoint* point) { return point != nullptr; });
    if (has_masks) {
      static std::mutex one_at_a_time;  // a batch's runs would each put a copy of the CT on the device
      const std::scoped_lock lock(one_at_a_time);
      const LabelRenderer renderer(device, result_.loaded, Tissue::all, &result_.outcome);
      for (int view = 0; view + 1 < std::ssize(files); ++view) add_masks(renderer, view);
    }
    Json images = Json::array();
    for (int view = 0; view + 1 < std::ssize(files); ++view) {
      if (!has_any) {
        outputs.retire(files[view + 1]);
        continue;
      }
      const ViewOutcome& used = result_.outcome.views[view];
      add_points(view);
      outputs.write(files[view + 1], png_of(stored_image(result_, view)));
      images.push_back({{"id", view},
                        {"file_name", files[view + 1].filename().string()},
                        {"width", used.camera.width()},
                        {"height", used.camera.height()},
                        {"intensity", name_of(used.intensity.polarity)}});
    }
    for (std::size_t view = files.size() - 1; exists(view_file(folder, view)); ++view)
      outputs.retire(view_file(folder, view));
    if (!has_any) outputs.keep_earlier(files[0]);
    outputs.write(files[0], format_json({{"rayfit_labels", 1},
                                         {"info", info()},
                                         {"images", images},
                                         {"categories", categories_.json()},
                                         {"annotations", annotations_}}));
    Warnings warnings;
    for (const std::string& what : left_out_)
      warnings.emplace_back(fmt::format("{} leaves out {}.", files[0].string(), what));
    if (categories_.json().empty())
      warnings.emplace_back(
          fmt::format("{} is empty, as the case has no segmentation and no points.", files[0].string()));
    return warnings;
  }

 private:
  /// The objects take turns, so that one's labels do not shift another's.
  std::int64_t add_category(std::size_t object, const Label& label) {
    const std::vector<ObjectOutcome>& objects = result_.outcome.objects;
    return categories_.add((label.value - 1) * std::ssize(objects) + static_cast<std::int64_t>(object) + 1, label.name,
                           {{"object", objects[object].name}, {"label", label.value}});
  }

  [[nodiscard]] bool has_any_label(std::size_t object) const {
    return std::ranges::any_of(channels_,
                               [&](const LabelChannel& own) { return own.object == object && own.label.value != 0; });
  }

  [[nodiscard]] Json info() const {
    Json objects = Json::array();
    for (const ObjectOutcome& object : result_.outcome.objects) {
      objects.push_back(
          {{"name", object.name}, {"verdict", name_of(object.verdict)}, {"error_bound_mm", object.error_bound_mm()}});
    }
    return {{"description",
             "Model-labelled: rayfit projected these labels at the poses that it found. Nobody has checked them."},
            {"labelled_by", "model"},
            {"version", kVersion},
            {"objects", objects},
            {"left_out", left_out_},
            {"assumptions", result_.loaded.assumptions}};
  }

  void add(const Json& shape, int view, std::int64_t category) {
    if (!shape.is_null()) annotations_.push_back(coco_annotation(shape, std::ssize(annotations_) + 1, view, category));
  }

  void add_masks(const LabelRenderer& renderer, int view) {
    constexpr int kMostPixels = 1024;  // finer than a CT, and a hundred channels of it still fit in memory
    const ViewOutcome& used = result_.outcome.views[view];
    const Camera shrunk = camera_within(used.camera, kMostPixels);
    // The rim of a distorted image shows rays that lie beyond the corrected one.
    const int margin = used.distortion ? std::max(shrunk.width(), shrunk.height()) / 8 : 1;
    const std::vector<Image> paths =
        renderer.draw(shrunk.cropped(-margin, -margin, shrunk.width() + 2 * margin, shrunk.height() + 2 * margin),
                      poses_, Measure::path);
    const Raster<Eigen::Vector2f> places = places_in(shrunk, used);
    std::vector<Json> masks(paths.size());
    parallel_for(static_cast<int>(masks.size()), 1, [&](int i) {
      const double least_mm = least_mask_mm(*result_.loaded.scene.objects[channels_[i].object].volume);
      if (ids_[i] != 0)
        masks[i] = mask_on(places, paths[i], Eigen::Vector2f::Constant(static_cast<float>(margin)),
                           static_cast<float>(least_mm));
    });
    for (std::size_t i = 0; i < masks.size(); ++i) add(masks[i], view, ids_[i]);
  }

  void add_points(int view) {
    const Camera& camera = result_.outcome.views[view].camera;
    const Eigen::AlignedBox2d image(Vec2::Constant(-0.5), 2 * camera.middle().array() + 0.5);
    std::vector<Keypoint> keypoints;
    for (const PlacedPoint* point : points_) {
      const bool is_seen = point != nullptr && camera.depth(point->world) > 0 && image.contains(point->pixels[view]);
      keypoints.push_back(is_seen ? Keypoint{point->pixels[view], Keypoint::visible} : Keypoint{});
    }
    add(coco_keypoints(keypoints, camera.width(), camera.height()), view, landmarks_id_);
  }

  const Result& result_;
  std::vector<LabelChannel> channels_;
  std::vector<std::int64_t> ids_;  ///< of each channel's category; 0 if it has none
  std::int64_t landmarks_id_ = 0;
  std::vector<std::optional<Rigid>> poses_;  ///< of the objects that get masks
  std::vector<const PlacedPoint*> points_;   ///< null if it is not trusted
  std::vector<std::string> left_out_;
  CocoCategories categories_;
  Json annotations_ = Json::array();
};

}  // namespace

std::vector<Path> xray_label_files(const Path& folder, std::size_t views) {
  std::vector<Path> files{folder / "annotations.json"};
  for (std::size_t view = 0; view < views; ++view) files.push_back(view_file(folder, view));
  return files;
}

bool has_xray_labels(const std::vector<Path>& files) {
  try {
    const Json document = read_json(files[0]);
    std::error_code missing;
    return JsonValue(document)["images"].json().empty() ||
           std::ranges::all_of(files, [&](const Path& file) { return file_size(file, missing) > 0 && !missing; });
  } catch (const InputError&) {
    return false;
  }
}

Warnings write_xray_labels(Outputs& outputs, const Path& folder, const Result& result, const Device& device) {
  return XrayLabels(result).write(outputs, folder, device);
}

}  // namespace rayfit

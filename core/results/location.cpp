#include "core/results/location.h"

#include <set>

#include "core/case/case_file.h"
#include "core/geometry/triangulation.h"
#include "core/io/formats/distortion_file.h"
#include "core/io/limits.h"
#include "core/registration/points.h"
#include "core/results/result_reader.h"

namespace rayfit {
namespace {

constexpr int kLocationVersion = 1;

JsonValue item_of(const JsonValue& list, int index, const char* what) {
  const std::vector<JsonValue> items = list.items();
  if (index < 0 || index >= std::ssize(items))
    throw InputError(fmt::format("there is no {0} {1}: the {2} {0}s count from 0", what, index, items.size()));
  return items[index];
}

/// A lookup table is too large for a result, which names its file.
std::optional<Distortion> distortion_in(const JsonValue& result, int view, const Path& file) {
  if (const auto fitted = item_of(result["views"], view, "view").find("distortion")) return distortion_from(*fitted);
  const std::optional<JsonValue> table = item_of(result["case"]["views"], view, "view").find("distortion");
  if (!table || table->text() == "auto") return std::nullopt;
  return read_distortion(Source::named_in(file.parent_path(), table->text()).path());
}

/// A click as a ray in an object's deformed frame.
class ClickedRay {
 public:
  ClickedRay(const JsonValue& result, const Path& file, const LocationRequest& request, const Click& click)
      : object_(item_of(result["objects"], request.object, "object")),
        view_(click.view),
        camera_(camera_of(result)),
        click_error_pixels_(request.click_error_pixels) {
    if (!(click.pixel.minCoeff() >= -0.5 && ((2 * camera_.middle() - click.pixel).array() >= -0.5).all())) {
      throw InputError(fmt::format("the click at ({}, {}) lies outside view {}, which is {} x {} pixels",
                                   click.pixel.x(), click.pixel.y(), view_, camera_.width(), camera_.height()));
    }
    const std::optional<Distortion> distortion = distortion_in(result, view_, file);
    const Vec2 pixel = distortion ? distortion->corrected(click.pixel) : click.pixel;
    line_ = {camera_.source(pixel), camera_.ray(pixel).normalized()};
    if (!line_.direction.allFinite())
      throw InputError(fmt::format("the distortion of view {} does not cover the click", view_));
  }

  [[nodiscard]] const SightLine& line() const { return line_; }

  /// In one direction across the ray, near a point: the registration's, and the click's own.
  [[nodiscard]] double variance_at(const Vec3& place) const {
    const double click_mm = click_error_pixels_ * camera_.pixel_size(camera_.depth(place)).mean();
    const double own = place.homogeneous().dot(Mat4(item_of(object_["ray_variance"], view_, "view").matrix(4, 4)) *
                                               place.homogeneous());
    return std::max(own, 1e-6) + click_mm * click_mm;
  }

 private:
  [[nodiscard]] Camera camera_of(const JsonValue& result) const {
    const JsonValue view = item_of(result["views"], view_, "view");
    const JsonValue size = view["size"];
    return {item_of(object_["projection_from_volume"], view_, "view").matrix(3, 4),
            item_of(size, 0, "side").whole(1, limits::kSide), item_of(size, 1, "side").whole(1, limits::kSide),
            view.find("slot") ? view["slot"]["travel"].choice<Travel>() : Travel::none};
  }

  JsonValue object_;
  int view_;
  Camera camera_;
  double click_error_pixels_;
  SightLine line_;
};

/// Where a ray passes the bone. A deformed body's ray is a curve in the CT, and this is its tangent.
Json ray_json(const ClickedRay& ray, int view, const Vec3& near, const Deformation& deformation) {
  constexpr double kChordMm = 10;
  const Vec3 passing = near - ray.line().offset_of(near);
  const Vec3 chord = deformation.in_volume(passing + kChordMm * ray.line().direction) -
                     deformation.in_volume(passing - kChordMm * ray.line().direction);
  const Mat3 across = across_ray(ray.variance_at(passing) * Mat3::Identity(), ray.line().direction);
  return {{"view", view},
          {"through", json_list(deformation.in_volume(passing))},
          {"direction", json_list(chord.normalized())},
          {"radius_mm", radius_of(across)}};
}

/// Adds the point where the rays meet, and returns it in the deformed frame.
Vec3 add_crossing(std::span<const ClickedRay> rays, Vec3 near, const Deformation& deformation, const Rigid& pose,
                  Json& location) {
  constexpr double kUnlikelyChiSquared = 11;  // for each degree of freedom; once in a thousand times for one
  std::vector<SightLine> lines;
  for (const ClickedRay& ray : rays) lines.push_back(ray.line());
  std::vector<double> variances(rays.size());
  Mat3 covariance;
  for (int round = 0; round < 2; ++round) {
    std::ranges::transform(rays, variances.begin(), [&](const ClickedRay& ray) { return ray.variance_at(near); });
    const std::optional<Crossing> crossing = triangulate(lines, variances);
    if (!crossing)
      throw InputError("the clicks' rays do not cross ahead of the sources; the views must be over 3 degrees apart");
    near = crossing->place;
    covariance = crossing->covariance;
  }
  std::vector<double> offsets;
  double chi_squared = 0;
  for (std::size_t i = 0; i < lines.size(); ++i)
    chi_squared += std::pow(offsets.emplace_back(lines[i].offset_of(near).norm()), 2) / variances[i];
  std::ranges::sort(offsets, std::greater{});
  const double miss = offsets[0] + offsets[1];
  location.update({{"point", json_list(deformation.in_volume(near))},
                   {"world", json_list(Vec3(pose * near))},
                   {"radius_mm", radius_of(covariance)},
                   {"miss_mm", miss}});
  if (chi_squared > kUnlikelyChiSquared * static_cast<double>(2 * lines.size() - 3)) {
    location["verdict"] = name_of(Verdict::doubtful);
    location["reasons"].push_back(
        fmt::format("The rays miss each other by {:.1f} mm, which is more than their errors allow. Do the clicks show "
                    "the same thing?",
                    miss));
  }
  return near;
}

bool has_code(const JsonValue& object, ReasonCode code) {
  const std::optional<JsonValue> codes = object.find("reason_codes");
  return codes && std::ranges::count(codes->json(), Json(name_of(code))) > 0;
}

bool is_near_a_point(const JsonValue& object, const Vec3& in_world) {
  constexpr double kNearMm = 10;
  const std::optional<JsonValue> points = object.find("points");
  return points && std::ranges::any_of(points->json(), [&](const Json& point) {
           return (Vec3(JsonValue(point, points->place())["world"].numbers(3)) - in_world).norm() < kNearMm;
         });
}

}  // namespace

Json locate(const Json& stored, const Path& file, const LocationRequest& request, InputHashes& hashes) {
  const Json result = opened_result(stored, file);
  const JsonValue root(result);
  if (request.clicks.empty()) throw InputError("give a click in one view at least");
  if (!(request.click_error_pixels >= 0 && request.click_error_pixels < 1e3))
    throw InputError("a click's error must be from 0 to 1000 pixels");
  const JsonValue object = item_of(root["objects"], request.object, "object");
  const auto verdict = object["verdict"].choice<Verdict>();
  if (verdict == Verdict::failed || !object.find("uncertainty"))
    throw InputError(
        fmt::format("'{}' was not found in the views, so nothing can be located in it", object["name"].text()));

  std::vector<ClickedRay> rays;
  std::set<int> clicked;
  for (const Click& click : request.clicks) {
    if (!clicked.insert(click.view).second)
      throw InputError(fmt::format("view {} is clicked twice; locate one thing at a time", click.view));
    rays.emplace_back(root, file, request, click);
  }
  Json location{{"rayfit_location", kLocationVersion},
                {"object", object["name"].text()},
                {"verdict", name_of(verdict)},
                {"reasons", Json::array()}};
  if (verdict != Verdict::trusted) location["reasons"].push_back("The registration itself is not trusted.");
  const Case input = case_of_result(result, file);
  if (const std::optional<Diagnostic> changed = changed_inputs(input, hashes.of_those_present(input))) {
    location["verdict"] = name_of(Verdict::doubtful);
    location["reasons"].push_back(changed->cause);
  }
  const Rigid pose = object["world_from_volume"].rigid();
  const Deformation deformation = deformation_in(object);
  Vec3 near = pose.inverse() * Vec3(object["uncertainty"]["centre"].numbers(3));
  if (rays.size() > 1) near = add_crossing(rays, near, deformation, pose, location);
  if (has_code(object, ReasonCode::points_follow)) {
    location["verdict"] = name_of(Verdict::doubtful);
    location["reasons"].push_back("Bone has moved against the pose, and only the case's points follow it.");
  } else if (has_code(object, ReasonCode::parts_move_elsewhere) &&
             !(rays.size() > 1 && is_near_a_point(object, pose * near))) {
    location["verdict"] = name_of(Verdict::doubtful);
    location["reasons"].push_back(
        "The body has deformed, and the registration is trusted only near the case's points.");
  }
  for (std::size_t i = 0; i < rays.size(); ++i)
    location["rays"].push_back(ray_json(rays[i], request.clicks[i].view, near, deformation));
  return location;
}

}  // namespace rayfit

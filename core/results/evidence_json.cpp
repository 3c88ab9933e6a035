#include "core/results/evidence_json.h"

#include <fmt/format.h>

namespace rayfit {
namespace {

// Each list of keys serves both ways: `key(name, member)` writes or reads.

void keys_of(Reason& reason, const auto& key) {
  key("code", reason.code);
  key("text", reason.text);
}

void keys_of(Rival& rival, const auto& key) {
  key("world_from_volume", rival.world_from_volume.matrix());
  key("relative_score", rival.relative_score);
  key("distance_mm", rival.distance_mm);
  key("degrees", rival.degrees);
  key("is_twin", rival.is_twin);
  key("is_ruled_out", rival.is_ruled_out);
}

void keys_of(PriorEvidence& priors, const auto& key) {
  key("has_joint", priors.has_joint);
  key("has_motion", priors.has_motion);
  key("has_hand", priors.has_hand);
  key("is_depth_tied", priors.is_depth_tied);
}

void keys_of(Uncertainty& within, const auto& key) {
  std::string frame = "world";
  double confidence = 0.95;
  key("frame", frame);
  key("centre", within.centre);
  key("confidence", confidence);
  key("translation_mm", within.shift_mm);
  key("rotation_degrees", within.rotation_degrees);
  key("along_first_beam_mm", within.depth_mm);
  key("across_first_beam_mm", within.across_mm);
  key("worst_rotation_degrees", within.worst_degrees);
  key("steps", within.steps);
}

void keys_of(ViewEvidence& view, const auto& key) {
  key("name", view.name);
  key("match", view.match);
  key("significance", view.significance);
  key("patches", view.coverage);
  key("pull_mm", view.residual_mm);
  key("pull_gain", view.residual_gain);
}

void keys_of(NonRigidResidual& residual, const auto& key) {
  std::optional<double> gain = residual.fine.value_or(FineLook{}).gain;
  std::optional<double> significance = residual.fine.value_or(FineLook{}).significance;
  if (!residual.fine) gain = significance = std::nullopt;
  key("gain", residual.gain);
  key("fine_gain", gain);
  key("fine_significance", significance);
  key("mean_mm", residual.mean_mm);
  key("most_mm", residual.most_mm);
  key("place", residual.place);
  key("move_mm", residual.move);
  key("unmatched", residual.unmatched);
  key("at_targets_mm", residual.at_targets_mm);
  key("is_unmatched_at_targets", residual.is_unmatched_at_targets);
  if (gain && significance) residual.fine = {*significance, *gain};
}

void keys_of(LocalMatch& match, const auto& key) {
  key("label", match.label);
  key("place", match.place);
  key("move_mm", match.move);
  key("absence", match.absence);
  key("radius_mm", match.radius_mm);
}

void keys_of(MeshEnd& end, const auto& key) {
  key("place", end.place);
  key("longer_mm", end.longer_mm);
  key("edge_here", end.edge_here);
  key("edge_there", end.edge_there);
}

void keys_of(ErrorBound& bound, const auto& key) {
  key("mm", bound.mm);
  key("of_noise_mm", bound.of_noise_mm);
  key("of_parts_mm", bound.of_parts_mm);
  key("of_cameras_mm", bound.of_cameras_mm);
}

void keys_of(CameraEvidence& camera, const auto& key) {
  key("name", camera.name);
  key("is_unknown", camera.is_unknown);
  key("is_nominal", camera.is_nominal);
  key("stands_alone", camera.stands_alone);
  key("significance", camera.significance);
  key("rival_ratio", camera.rival_ratio);
  key("mirror_ratio", camera.mirror_ratio);
  key("mirror_apart_mm", camera.mirror_apart_mm);
  key("deviations", camera.deviations);
}

void keys_of(PlanOffset& offset, const auto& key) {
  key("mm", offset.mm);
  key("degrees", offset.degrees);
  key("weak_depth_mm", offset.weak_depth_mm);
}

void keys_of(MarkerMatch& marker, const auto& key) {
  key("name", marker.name);
  key("place", marker.place);
  key("state", marker.state);
  key("world", marker.world);
  key("residual_mm", marker.residual_mm);
  key("pixels", marker.pixels);
}

void keys_of(BonyMatch& bone, const auto& key) {
  key("world_from_volume", bone.world_from_volume.matrix());
  key("is_sound", bone.is_sound);
  key("markers_off_mm", bone.markers_off_mm);
  key("markers_off_degrees", bone.markers_off_degrees);
}

void keys_of(MarkerEvidence& markers, const auto& key) {
  key("followed", markers.are_followed);
  key("give_pose", markers.give_pose);
  key("world_from_volume", markers.world_from_volume.matrix());
  key("each", markers.each);
  key("log_odds", markers.log_odds);
  key("rival_mm", markers.rival_mm);
  key("bone", markers.bone);
  key("is_continued", markers.is_continued);
}

void keys_of(Evidence& evidence, const auto& key) {
  double opacity = evidence.is_metal ? evidence.opacity : NAN;
  key("match", evidence.match);
  key("significance", evidence.significance);
  key("fine_significance", evidence.fine_significance);
  key("rival_ratio", evidence.rival_ratio);
  key("mirror_ratio", evidence.mirror_ratio);
  key("mirror_lead", evidence.mirror_lead);
  key("other_side_mm", evidence.other_side_mm);
  key("pixel_mm", evidence.pixel_mm);
  key("opacity_per_mm", opacity);
  key("misfit", evidence.non_rigid);
  key("places", evidence.places);
  key("worst_part", evidence.worst_part);
  key("mesh_end", evidence.mesh_end);
  key("target_shift_mm", evidence.target_shift);
  key("epipolar_mm", evidence.epipolar_mm);
  key("bound", evidence.bound);
  key("max_error_mm", evidence.max_error_mm);
  key("views", evidence.views);
  key("has_parallax", evidence.has_parallax);
  key("depth_is_weak", evidence.depth_is_weak);
  key("is_constrained", evidence.is_constrained);
  key("is_symmetric", evidence.is_symmetric);
  key("is_round", evidence.is_round);
  key("priors", evidence.priors);
  key("solver", evidence.stop);
  key("is_on_bound", evidence.is_on_bound);
  key("with_axes_free", evidence.with_axes_free);
  key("shows_too_little", evidence.shows_too_little);
  key("rigid_merit", evidence.rigid_value);
  key("deformation_radius_mm", evidence.deformation_radius_mm);
  key("cameras", evidence.cameras);
  key("camera_is_on_bound", evidence.camera_is_on_bound);
  key("with_cameras_held", evidence.with_cameras_held);
  key("from_plan", evidence.from_plan);
  key("is_unchecked_pose", evidence.is_unchecked_pose);
  key("doubts", evidence.doubts);
  key("diagnosis", evidence.diagnosis);
  key("advice", evidence.advice);
  evidence.is_metal = !std::isnan(opacity);
  evidence.opacity = evidence.is_metal ? opacity : 0;
}

struct StoredEvidence : Evidence {};
void keys_of(StoredEvidence& stored, const auto& key) {
  key("uncertainty", stored.uncertainty);
  key("rivals", stored.rivals);
  key("markers", stored.markers);
  key("evidence", static_cast<Evidence&>(stored));
}

template <class Value>
constexpr bool kIsOptional = requires(Value value) {
  value.has_value();
};
template <class Value>
constexpr bool kIsMatrix = requires {
  Value::ColsAtCompileTime;
};
template <class Value>
constexpr bool kIsList = requires(Value value) {
  value.emplace_back();
};

template <class Value>
Json written(Value& value) {
  if constexpr (kIsOptional<Value>) {
    return value ? written(*value) : Json();
  } else if constexpr (kIsMatrix<Value>) {
    return Value::ColsAtCompileTime == 1 ? json_list(value) : json_rows(value);
  } else if constexpr (kIsList<Value>) {
    Json list = Json::array();
    for (auto& item : value) list.push_back(written(item));
    return list;
  } else if constexpr (std::is_enum_v<Value>) {
    return name_of(value);
  } else if constexpr (std::is_constructible_v<Json, Value>) {
    return value;
  } else {
    Json json = Json::object();
    keys_of(value, [&](const char* key, auto& member) { json[key] = written(member); });
    return json;
  }
}

template <class Value>
void read_into(const JsonValue& json, Value& value) {
  if constexpr (kIsOptional<Value>) {
    if (!json.json().is_null()) read_into(json, value.emplace());
  } else if constexpr (kIsMatrix<Value>) {
    const std::vector<JsonValue> rows = json.items();
    if (std::ssize(rows) != value.rows()) json.refuse(fmt::format("expected a list of {}", value.rows()));
    for (int i = 0; i < value.rows(); ++i) {
      const std::vector<JsonValue> row = value.cols() == 1 ? std::vector{rows[i]} : rows[i].items();
      if (std::ssize(row) != value.cols()) rows[i].refuse(fmt::format("expected a list of {}", value.cols()));
      for (int j = 0; j < value.cols(); ++j) read_into(row[j], value(i, j));
    }
  } else if constexpr (kIsList<Value>) {
    for (const JsonValue& item : json.items()) read_into(item, value.emplace_back());
  } else if constexpr (std::is_same_v<Value, ReasonCode>) {
    value = from_name<Value>(json.text()).value_or(ReasonCode::weak_match);  // a later release may have more
  } else if constexpr (std::is_enum_v<Value>) {
    value = json.choice<Value>();
  } else if constexpr (std::is_same_v<Value, double>) {
    value = json.json().is_null() ? NAN : json.number();  // JSON has no other way to store what is no number
  } else if constexpr (std::is_same_v<Value, bool>) {
    value = json.flag();
  } else if constexpr (std::is_same_v<Value, std::string>) {
    value = json.text();
  } else {
    keys_of(value, [&](const char* key, auto& member) {
      if (const std::optional<JsonValue> found = json.find(key); found || json.json().contains(key))
        read_into(found.value_or(JsonValue(json.json()[key], json.place() + "." + key)), member);
    });
  }
}

}  // namespace

Json evidence_json(const Evidence& evidence) {
  StoredEvidence stored{evidence};
  return written(stored);
}

Evidence evidence_in(const JsonValue& object) {
  StoredEvidence stored;
  read_into(object, stored);
  return static_cast<const Evidence&>(stored);
}

}  // namespace rayfit

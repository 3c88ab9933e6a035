#include "core/io/formats/rtk.h"

#include <map>
#include <pugixml.hpp>

#include "core/io/text.h"

namespace rayfit {
namespace {

/// By name in lower case. A value stays in force until it is set again.
using RtkParameters = std::map<std::string, double>;

void take_parameter(const pugi::xml_node& node, RtkParameters& parameters) {
  const std::string name = lower_case(node.name());
  if (node.type() != pugi::node_element || name == "matrix" || name.starts_with("collimation")) return;
  const std::optional<double> value = parse_number(node.child_value());
  if (!value) throw InputError(fmt::format("the RTK geometry is damaged: {} is not a number", node.name()));
  parameters[name == "angle" ? "gantryangle" : name] = *value;
}

std::vector<RtkParameters> projections_of(std::string_view xml) {
  pugi::xml_document document;
  if (const auto result = document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8);
      !result) {
    throw InputError(fmt::format("the XML is cut short or damaged: {}", result.description()));
  }
  const pugi::xml_node root = document.child("RTKThreeDCircularGeometry");
  if (!root) throw InputError("this XML is not an RTK geometry: expected RTKThreeDCircularGeometry");
  if (const int version = root.attribute("version").as_int(); version != 2 && version != 3) {
    throw InputError(fmt::format("RTK geometry version {} is not supported; expected 2 or 3", version));
  }
  RtkParameters parameters;
  std::vector<RtkParameters> projections;
  for (const pugi::xml_node& node : root) {
    if (lower_case(node.name()) != "projection") {
      take_parameter(node, parameters);
      continue;
    }
    for (const pugi::xml_node& own : node) take_parameter(own, parameters);
    if (parameters.size() > 64) throw InputError("the RTK geometry is damaged: it has too many kinds of parameter");
    projections.push_back(parameters);
  }
  return projections;
}

Warnings oddities_of(const RtkParameters& parameters, std::size_t projections, int frames) {
  constexpr std::array<std::string_view, 10> kKnown{"gantryangle",
                                                    "outofplaneangle",
                                                    "inplaneangle",
                                                    "sourcetoisocenterdistance",
                                                    "sourcetodetectordistance",
                                                    "sourceoffsetx",
                                                    "sourceoffsety",
                                                    "projectionoffsetx",
                                                    "projectionoffsety",
                                                    "radiuscylindricaldetector"};
  Warnings warnings;
  for (const auto& [name, value] : parameters) {
    if (std::ranges::count(kKnown, name) == 0)
      warnings.push_back(fmt::format("the RTK geometry's '{}' is not known, and is left out.", name));
  }
  if (frames > 1 && std::cmp_not_equal(frames, projections))
    warnings.push_back(fmt::format("the RTK geometry has {} projections for {} frames; they are paired from the first.",
                                   projections, frames));
  return warnings;
}

Calibration rtk_calibration(const std::vector<RtkParameters>& projections, const Detector& detector,
                            std::optional<int> index) {
  const int chosen = index.value_or(detector.frame);
  if (chosen >= std::ssize(projections)) {
    throw InputError(
        fmt::format("it has no projection {}: its {} projections count from 0", chosen, projections.size()));
  }
  if (!index && detector.frames == 1 && projections.size() > 1) {
    throw Refusal({Code::camera_not_chosen, fmt::format("it holds {} projections", projections.size())});
  }
  RtkParameters p = projections[chosen];
  const double to_isocentre = p["sourcetoisocenterdistance"];
  const double to_detector = p["sourcetodetectordistance"];
  if (to_detector == 0 || to_isocentre == 0 || p["radiuscylindricaldetector"] != 0) {
    throw InputError(
        "parallel rays and cylindrical detectors are not supported: SourceToDetectorDistance and "
        "SourceToIsocenterDistance are needed");
  }
  const Mat3 room_from_gantry = rotation_from_angles({0, p["gantryangle"], 0}) *
                                rotation_from_angles({p["outofplaneangle"], 0, 0}) *
                                rotation_from_angles({0, 0, p["inplaneangle"]});

  std::vector<std::string> origins{fmt::format("RTK projection {}", chosen)};
  Warnings warnings = oddities_of(projections[chosen], projections.size(), index ? 1 : detector.frames);
  Mat3 mm_from_pixel = Mat3::Zero();  // columns: the two steps and the first pixel
  if (const auto& frame = detector.physical_frame) {
    mm_from_pixel.topRows<2>() << (*frame)[0][0], (*frame)[1][0], (*frame)[3][0], (*frame)[0][1], (*frame)[1][1],
        (*frame)[3][1];
    origins.emplace_back("pixel origin, spacing and direction from the image's header");
    std::ranges::copy(detector.frame_warnings, std::back_inserter(warnings));
  } else if (const auto& spacing = detector.pixel_spacing_mm) {
    mm_from_pixel.topRows<2>() << spacing->x(), 0, -spacing->x() * (detector.width - 1) / 2, 0, spacing->y(),
        -spacing->y() * (detector.height - 1) / 2;
    origins.emplace_back("assumed: the detector's origin is the image's middle");
  } else {
    throw Refusal({Code::no_pixel_spacing, "RTK geometry needs the pixel spacing, which the image lacks"});
  }
  mm_from_pixel.col(2) += Vec3(p["projectionoffsetx"], p["projectionoffsety"], to_isocentre - to_detector);
  const Mat3 in_room = room_from_gantry * mm_from_pixel;
  return {
      .camera = Camera::from_detector(room_from_gantry * Vec3(p["sourceoffsetx"], p["sourceoffsety"], to_isocentre),
                                      in_room.col(2), in_room.col(0), in_room.col(1), detector.width, detector.height),
      .world = World::room,
      .pixel_spacing_mm = Vec2(in_room.col(0).norm(), in_room.col(1).norm()),
      .origins = origins,
      .warnings = warnings};
}

}  // namespace

Calibrator parse_rtk_geometry(std::string_view xml, std::optional<int> index) {
  return [projections = projections_of(xml), index](const Detector& detector) {
    return rtk_calibration(projections, detector, index);
  };
}

}  // namespace rayfit

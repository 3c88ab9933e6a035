#include "core/io/formats/tfm.h"

#include <cmath>

#include "core/io/text.h"

namespace rayfit {
namespace {

struct TfmPart {
  std::string kind;
  std::vector<double> parameters;
  std::vector<double> fixed;
};

Affine affine_of(TfmPart part) {
  const auto is = [&](std::string_view name, std::size_t count) {
    const bool matches =
        part.kind == fmt::format("{}_double_3_3", name) || part.kind == fmt::format("{}_float_3_3", name);
    if (matches && part.parameters.size() != count) {
      throw InputError(fmt::format("the transform is cut short or damaged: {} needs {} parameters", name, count));
    }
    return matches;
  };
  const double* values = part.parameters.data();
  if (is("TranslationTransform", 3)) return Affine(Eigen::Translation3d(Vec3(values)));
  Mat3 linear;
  if (is("AffineTransform", 12) || is("MatrixOffsetTransformBase", 12)) {
    linear = Mat3(values).transpose();
  } else if (is("Euler3DTransform", 6)) {
    const Vec3 angles = degrees(1) * Vec3(values);
    linear = part.fixed.size() > 3 && part.fixed[3] == 1
                 ? rotation_from_angles(angles)
                 : rotation_from_angles({angles.x(), 0, angles.z()}) * rotation_from_angles({0, angles.y(), 0});
  } else if (is("VersorRigid3DTransform", 6) || is("Similarity3DTransform", 7)) {
    const Vec3 axis(values);
    linear = Eigen::Quaterniond(std::sqrt(std::max(0.0, 1 - axis.squaredNorm())), axis.x(), axis.y(), axis.z())
                 .toRotationMatrix();
    if (part.parameters.size() == 7) {
      linear *= part.parameters.back();
      part.parameters.pop_back();
    }
  } else {
    throw InputError(
        fmt::format("a transform of the kind '{}' is not supported; it must be rigid and 3D", part.kind.substr(0, 60)));
  }
  if (part.fixed.size() < 3) throw InputError("the transform is cut short: its FixedParameters are missing");
  return Affine(motion_about(Vec3(part.fixed.data()), linear, Vec3(values + part.parameters.size() - 3)).matrix());
}

}  // namespace

Rigid parse_tfm(std::string_view text) {
  std::vector<TfmPart> parts;
  for (const std::string_view line : lines_of(text)) {
    const std::size_t colon = line.find(':');
    if (line.starts_with('#') || colon == std::string_view::npos) continue;
    const std::string_view key = trim(line.substr(0, colon));
    const std::string_view value = trim(line.substr(colon + 1));
    if (key == "Transform") {
      parts.push_back({std::string(value), {}, {}});
    } else if (!parts.empty() && (key == "Parameters" || key == "FixedParameters")) {
      const std::optional<std::vector<double>> numbers = parse_numbers(value);
      if (!numbers) throw InputError(fmt::format("the transform is damaged: its {} are not numbers", key));
      (key == "Parameters" ? parts.back().parameters : parts.back().fixed) = *numbers;
    }
  }
  const bool is_composite = !parts.empty() && parts[0].kind.starts_with("CompositeTransform");
  if (is_composite) parts.erase(parts.begin());
  if (parts.empty() || (parts.size() > 1 && !is_composite))
    throw InputError("expected one transform, or a composite, in ITK's text format");
  Affine volume_from_world = Affine::Identity();
  for (const TfmPart& part : parts) volume_from_world = volume_from_world * affine_of(part);
  const std::optional<Rigid> rigid = rigid_from_matrix(volume_from_world.matrix());
  if (!rigid) throw InputError("the transform is not rigid: it scales, shears or mirrors");
  return rigid->inverse();
}

Rigid parse_tfm_or_matrix(std::string_view text) {
  if (text.find("Parameters") != std::string_view::npos || text.find("Insight Transform") != std::string_view::npos)
    return parse_tfm(text);
  std::vector<double> numbers;
  for (const std::string_view line : lines_of(text)) {
    if (const std::optional<std::vector<double>> own = parse_numbers(line))
      numbers.insert(numbers.end(), own->begin(), own->end());
  }
  if (numbers.size() != 16)
    throw InputError(fmt::format(
        "expected an ITK transform as text, a table with the columns m00 to m23, or the 16 numbers of a 4x4 matrix "
        "by rows; its lines of numbers hold {}",
        numbers.size()));
  return checked_rigid(Mat4(numbers.data()).transpose());
}

std::string format_tfm(const Rigid& world_from_volume) {
  const Rigid volume_from_world = world_from_volume.inverse();
  const Mat3 by_rows = volume_from_world.linear().transpose();
  const Vec3 shift = volume_from_world.translation();
  return fmt::format(
      "#Insight Transform File V1.0\n#Transform 0\nTransform: AffineTransform_double_3_3\nParameters: {} "
      "{}\nFixedParameters: 0 0 0\n",
      fmt::join(by_rows.data(), by_rows.data() + 9, " "), fmt::join(shift.data(), shift.data() + 3, " "));
}

}  // namespace rayfit

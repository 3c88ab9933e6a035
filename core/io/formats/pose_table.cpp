#include "core/io/formats/pose_table.h"

#include <algorithm>

#include "core/io/limits.h"
#include "core/io/table.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

std::optional<Rigid> pose_in(const TableRow& row, const TableRow& header) {
  if (row.cell(*header.find({"m00"})).empty()) return std::nullopt;
  Eigen::Matrix4d matrix = Eigen::Matrix4d::Identity();
  for (int i = 0; i < 12; ++i) {
    const std::string name = fmt::format("m{}{}", i / 4, i % 4);
    const std::optional<std::size_t> column = header.find({name});
    if (!column) throw InputError(fmt::format("the column {} is missing", name));
    matrix(i / 4, i % 4) = row.number(*column);
  }
  std::optional<Rigid> pose = rigid_from_matrix(matrix);
  if (!pose) throw InputError(fmt::format("line {}: the pose is not a rigid motion", row.line));
  return pose;
}

}  // namespace

PoseRow pose_row(int frame, const ObjectOutcome& outcome) {
  PoseRow row = pose_row(frame, outcome.name, track_point(outcome));
  row.world_from_volume = outcome.world_from_volume;
  return row;
}

PoseRow pose_row(int frame, const std::string& object, const TrackPoint& point) {
  return {frame, object, point.verdict, point.seen(), point.score, point.uncertainty_mm, point.uncertainty_degrees};
}

std::string matrix_columns() { return "m00,m01,m02,m03,m10,m11,m12,m13,m20,m21,m22,m23"; }

std::string matrix_cells(const std::optional<Rigid>& pose) {
  std::array<std::string, 12> cells;
  for (int i = 0; pose && i < 12; ++i) cells[i] = fmt::format("{}", pose->matrix()(i / 4, i % 4));
  return fmt::format("{}", fmt::join(cells, ","));
}

std::string pose_table_header() {
  return fmt::format("frame,object,verdict,{},score,uncertainty_mm,uncertainty_degrees,rayfit_poses\n",
                     matrix_columns());
}

std::string format_pose_row(const PoseRow& row) {
  const auto if_known = [](double value) { return value > 0 ? fmt::format("{:.3f}", value) : ""; };
  return fmt::format("{},{},{},{},{:.4f},{},{},1\n", row.frame, csv_text(row.object),
                     row.is_pending ? kPending : name_of(row.verdict), matrix_cells(row.world_from_volume), row.score,
                     if_known(row.uncertainty_mm), if_known(row.uncertainty_degrees));
}

std::vector<PoseRow> parse_pose_table(std::string_view text) {
  const std::vector<TableRow> table = parse_table(text);
  const auto header = std::ranges::find_if(table, [](const TableRow& row) { return row.find({"m00"}).has_value(); });
  if (header == table.end()) throw InputError("expected a table of poses, with the columns m00 to m23");
  std::vector<PoseRow> rows;
  for (auto row = header + 1; row != table.end(); ++row) {
    const auto cell = [&](std::string_view name) {
      return row->cell(header->find({name}).value_or(row->cells.size()));
    };
    const auto number = [&](std::string_view name) {
      return cell(name).empty() ? 0 : row->number(*header->find({name}));
    };
    const double frame = number("frame");
    if (frame < 0 || frame > limits::kFrames || frame != static_cast<int>(frame))
      throw InputError(fmt::format("line {}: there is no frame {}", row->line, frame));
    rows.push_back({static_cast<int>(frame), cell("object"),
                    from_name<Verdict>(cell("verdict")).value_or(Verdict::doubtful), pose_in(*row, *header),
                    number("score"), number("uncertainty_mm"), number("uncertainty_degrees"),
                    cell("verdict") == kPending});
  }
  return rows;
}

}  // namespace rayfit

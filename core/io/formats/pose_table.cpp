#include "core/io/formats/pose_table.h"

#include <algorithm>
#include <cstdint>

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

constexpr std::string_view kUnread = "unread-frame";
constexpr std::string_view kNotTracked = "not-tracked";

std::string projection_column(std::size_t view, std::size_t entry) {
  return fmt::format("view{}_p{}{}", view, entry / 4, entry % 4);
}

std::string pose_columns() {
  return fmt::format("frame,object,verdict,{},score,uncertainty_mm,uncertainty_degrees,rayfit_poses", matrix_columns());
}

std::string pose_cells(const PoseRow& row, const std::optional<Rigid>& pose) {
  const auto if_known = [](double value) { return value > 0 ? fmt::format("{:.3f}", value) : ""; };
  return fmt::format("{},{},{},{},{:.4f},{},{},1", row.frame, csv_text(row.object),
                     row.is_pending ? kPending : name_of(row.point.verdict), matrix_cells(pose), row.point.score,
                     if_known(row.point.uncertainty_mm), if_known(row.point.uncertainty_degrees));
}

}  // namespace

std::vector<std::string> reason_codes_of(const TrackPoint& point) {
  if (!point.is_tried || (point.is_unread && !point.seen()))
    return {std::string(point.is_tried ? kUnread : kNotTracked)};
  std::vector<std::string> codes;
  for (std::size_t bit = 0; bit < point.reasons.size(); ++bit) {
    if (point.reasons[bit]) codes.push_back(name_of(static_cast<ReasonCode>(bit)));
  }
  return codes;
}

std::string matrix_columns() { return "m00,m01,m02,m03,m10,m11,m12,m13,m20,m21,m22,m23"; }

std::string matrix_cells(const std::optional<Rigid>& pose) {
  std::array<std::string, 12> cells;
  for (int i = 0; pose && i < 12; ++i) cells[i] = fmt::format("{}", pose->matrix()(i / 4, i % 4));
  return fmt::format("{}", fmt::join(cells, ","));
}

std::string pose_table_header() { return pose_columns() + '\n'; }

std::string format_pose_row(const PoseRow& row) { return pose_cells(row, row.point.seen()) + '\n'; }

std::string format_pose_row(int frame, const ObjectOutcome& outcome) {
  return pose_cells({frame, outcome.name, track_point(outcome)}, outcome.world_from_volume) + '\n';
}

std::string track_table_header(const TrackLayout& layout) {
  std::string header = pose_columns() + ",time_s,reasons";
  for (std::size_t view = 0; view < layout.views; ++view)
    header += fmt::format(",view{0}_frame,view{0}_residual_mm", view);
  for (std::size_t i = 0; i < 12 * layout.projections; ++i) header += "," + projection_column(i / 12, i % 12);
  for (std::size_t i = 0; i < layout.points; ++i)
    header += fmt::format(",point{0},point{0}_x,point{0}_y,point{0}_z", i);
  return header + '\n';
}

std::string format_track_row(const PoseRow& row, std::optional<double> seconds, std::span<const double> source_frames,
                             const TrackLayout& layout, const std::map<std::string, Vec3>& points) {
  std::string line = fmt::format("{},{},{}", pose_cells(row, row.point.seen()), seconds_cell(seconds),
                                 fmt::join(reason_codes_of(row.point), " "));
  const std::vector<double>& residuals = row.point.residuals_mm;
  for (std::size_t view = 0; view < source_frames.size(); ++view)
    line += fmt::format(",{:.0f},{}", source_frames[view],
                        view < residuals.size() ? fmt::format("{:.3f}", residuals[view]) : "");
  for (std::size_t view = 0; view < layout.projections; ++view) {
    line += view < row.point.projections.size()
                ? fmt::format(",{}", fmt::join(row.point.projections[view].reshaped<Eigen::RowMajor>(), ","))
                : std::string(12, ',');
  }
  auto given = points.begin();
  for (std::size_t i = 0; i < layout.points; ++i) {
    line += i < row.point.points.size() && given != points.end()
                ? fmt::format(",{},{}", csv_text((given++)->first), fmt::join(row.point.points[i], ","))
                : ",,,,";
  }
  return line + '\n';
}

std::string seconds_cell(std::optional<double> seconds) { return seconds ? fmt::format("{:.7f}", *seconds) : ""; }

std::vector<PoseRow> parse_pose_table(std::string_view text) {
  const std::vector<TableRow> table = parse_table(text);
  const auto header = std::ranges::find_if(table, [](const TableRow& row) { return row.find({"m00"}).has_value(); });
  if (header == table.end()) throw InputError("expected a table of poses, with the columns m00 to m23");
  const std::size_t time = header->find({"time_s", "time s", "time (s)", "time [s]"}).value_or(SIZE_MAX);
  std::vector<PoseRow> rows;
  for (auto row = header + 1; row != table.end(); ++row) {
    const auto cell = [&](std::string_view name) { return row->cell_under(*header, {name}); };
    const auto number = [&](std::string_view name) {
      return cell(name).empty() ? 0 : row->number(*header->find({name}));
    };
    const double frame = number("frame");
    if (frame < 0 || frame > limits::kFrames || frame != static_cast<int>(frame))
      throw InputError(fmt::format("line {}: there is no frame {}", row->line, frame));
    const std::string reasons = lower_case(cell("reasons"));
    const std::string verdict = lower_case(cell("verdict"));
    const bool is_pending = verdict == kPending;
    if (!verdict.empty() && !is_pending && !from_name<Verdict>(verdict))
      throw InputError(fmt::format("line {}: expected the verdict trusted, doubtful or failed, not '{}'", row->line,
                                   cell("verdict")));
    TrackPoint point{from_name<Verdict>(verdict).value_or(Verdict::doubtful),
                     !is_pending && reasons != kNotTracked,
                     pose_in(*row, *header),
                     number("score"),
                     number("uncertainty_mm"),
                     number("uncertainty_degrees"),
                     reasons == kUnread};
    if (!point.pose) point.verdict = Verdict::failed;
    if (point.pose && verdict.empty()) point.cast_doubt(ReasonCode::not_registered);
    for (const std::string_view word : split(reasons, ' ')) {
      if (const std::optional<ReasonCode> code = from_name<ReasonCode>(word))
        point.reasons.set(static_cast<std::size_t>(*code));
    }
    for (std::string name; !cell(name = fmt::format("view{}_residual_mm", point.residuals_mm.size())).empty();)
      point.residuals_mm.push_back(number(name));
    for (std::size_t view = 0; !cell(projection_column(view, 0)).empty(); ++view) {
      Mat34& projection = point.projections.emplace_back();
      for (int i = 0; i < 12; ++i) projection(i / 4, i % 4) = number(projection_column(view, i));
    }
    for (std::string name; !cell((name = fmt::format("point{}_", point.points.size())) + "x").empty();)
      point.points.emplace_back(number(name + "x"), number(name + "y"), number(name + "z"));
    rows.push_back({static_cast<int>(frame), cell("object"), point, is_pending,
                    row->cell(time).empty() ? std::nullopt : std::optional(row->number(time))});
  }
  return rows;
}

}  // namespace rayfit

#include "core/workflow/track/checkpoint.h"

#include <bit>
#include <cstring>

namespace rayfit {
namespace {

static_assert(std::endian::native == std::endian::little, "records are stored as little-endian doubles");

static_assert(ReasonSet().size() <= std::numeric_limits<double>::digits, "the reasons are stored as one of them");

constexpr std::size_t kFirstNumbers = 18;  // up to the end of the pose
constexpr std::size_t kChecksumBytes = 32;
using StoredPoint = std::vector<double>;

StoredPoint stored(const TrackPoint& point, const TrackLayout& layout) {
  StoredPoint numbers{static_cast<double>(point.verdict),
                      !point.is_tried   ? 0.0
                      : point.is_unread ? 2.0
                                        : 1.0,
                      point.pose ? 1.0 : 0.0,
                      point.score,
                      point.uncertainty_mm,
                      point.uncertainty_degrees};
  for (int i = 0; i < 12; ++i) numbers.push_back(point.pose ? point.pose->matrix()(i / 4, i % 4) : 0);
  numbers.push_back(static_cast<double>(point.reasons.to_ullong()));
  numbers.insert(numbers.end(), point.residuals_mm.begin(), point.residuals_mm.end());
  numbers.resize(kFirstNumbers + 1 + layout.views, -1);
  const std::size_t first_point = numbers.size() + 12 * layout.projections;
  for (const Mat34& projection : point.projections)
    std::ranges::copy(projection.reshaped<Eigen::RowMajor>(), std::back_inserter(numbers));
  numbers.resize(first_point, NAN);
  for (const Vec3& own : point.points) numbers.insert(numbers.end(), own.begin(), own.end());
  numbers.resize(first_point + 3 * layout.points, NAN);
  return numbers;
}

TrackPoint restored(const StoredPoint& numbers, const TrackLayout& layout) {
  TrackPoint point{static_cast<Verdict>(numbers[0]),
                   numbers[1] != 0,
                   std::nullopt,
                   numbers[3],
                   numbers[4],
                   numbers[5],
                   numbers[1] == 2};
  if (numbers[2] != 0) point.pose = Rigid::Identity();
  for (int i = 0; point.pose && i < 12; ++i) point.pose->matrix()(i / 4, i % 4) = numbers[6 + i];

  point.reasons = static_cast<unsigned long long>(numbers[kFirstNumbers]);
  const double* next = numbers.data() + kFirstNumbers + 1 + layout.views;
  if (next[-1] >= 0) point.residuals_mm.assign(next - layout.views, next);
  for (std::size_t i = 0; i < layout.projections; ++i, next += 12) {
    if (!std::isnan(*next)) point.projections.emplace_back(Eigen::Matrix<double, 3, 4, Eigen::RowMajor>(next));
  }
  for (std::size_t i = 0; i < layout.points && !std::isnan(*next); ++i, next += 3) point.points.emplace_back(next);
  return point;
}

}  // namespace

Checkpoint::Checkpoint(const Path& file, const std::string& fingerprint, const std::function<std::string()>& upgraded,
                       std::size_t objects, const TrackLayout& layout)
    : header_(fmt::format("rayfit_track 2 {}\n", fingerprint)),
      objects_(objects),
      layout_(layout),
      numbers_each_(kFirstNumbers + 1 + layout.views + 12 * layout.projections + 3 * layout.points),
      file_(bring_forward(file, upgraded)) {
  for (std::string bytes = record(0); bytes.size() == record_bytes(); bytes = record(++size_)) {
    if (!bytes.ends_with(hash_bytes(std::string_view(bytes).substr(0, bytes.size() - kChecksumBytes)))) break;
  }
  go_back_to(size_);
}

Path Checkpoint::bring_forward(const Path& file, const std::function<std::string()>& upgraded) {
  const auto header_of = [&](const Path& stored) {
    return head_contains(stored, "") ? read_head(stored, header_.size()) : "";
  };
  const auto set_aside_as = [&](const std::string& header) {
    return Path(file).replace_extension(fmt::format(".{:.12}.bin", hash_bytes(header)));
  };
  const std::string found = header_of(file);
  if (found == header_) return file;
  Outputs outputs("track");
  if (!found.empty()) outputs.rename(file, set_aside_as(found));
  has_set_aside_ = !found.empty();
  if (const Path own = set_aside_as(header_); header_of(own) == header_) {
    outputs.rename(own, file);
    return file;
  }
  const std::string steps = exists(absolute(file).parent_path()) ? upgraded() : "";
  has_set_aside_ = has_set_aside_ && steps.empty();
  outputs.write(file, header_ + steps);
  static_cast<void>(outputs.commit(header_));
  return file;
}

void Checkpoint::go_back_to(int steps) {
  file_.truncate(header_.size() + steps * record_bytes());
  size_ = steps;
}

std::size_t Checkpoint::record_bytes() const { return objects_ * numbers_each_ * sizeof(double) + kChecksumBytes; }

TrackFrame Checkpoint::read(int index) const {
  const std::string bytes = record(index);
  if (bytes.size() != record_bytes()) refuse(file_.path(), "the checkpoint was cut short while in use");
  TrackFrame frame;
  for (std::size_t i = 0; i < objects_; ++i) {
    StoredPoint numbers(numbers_each_);
    std::memcpy(numbers.data(), bytes.data() + i * numbers_each_ * sizeof(double), numbers_each_ * sizeof(double));
    frame.push_back(restored(numbers, layout_));
  }
  return frame;
}

void Checkpoint::append(const TrackFrame& frame) {
  std::string bytes;
  for (const TrackPoint& point : frame)
    bytes.append(reinterpret_cast<const char*>(stored(point, layout_).data()), numbers_each_ * sizeof(double));
  file_.write(bytes + hash_bytes(bytes));
  ++size_;
  // A killed process loses nothing that it wrote. Only a power cut can cost the work since the last sync.
  if (since_sync_.seconds() < 1) return;
  file_.sync();
  since_sync_ = {};
}

}  // namespace rayfit

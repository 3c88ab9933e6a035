#include "gui/document/file_names.h"

#include <QRegularExpression>
#include <map>

#include "core/io/text.h"

namespace rayfit::gui {
namespace {

/// Each run of digits, after the word that makes it a camera's number if there is one.
QList<QRegularExpressionMatch> numbers_in(const Path& name) {
  static const QRegularExpression number(R"(((?:camera|cam|view|(?<![a-z])c)[ _-]?)?(\d+))",
                                         QRegularExpression::CaseInsensitiveOption);
  QList<QRegularExpressionMatch> all;
  for (const QRegularExpressionMatch& match : number.globalMatch(QString::fromStdString(name_as_text(name.string()))))
    all << match;
  return all;
}

/// By all of their paths but the number that is so many before the last. None if one has no such number.
std::vector<NumberedFrames> grouped_by_number(const std::vector<Path>& images, int from_last,
                                              qsizetype& fewest_digits) {
  std::vector<NumberedFrames> groups;
  std::map<std::pair<Path, QString>, std::size_t> places;
  for (const Path& image : images) {
    const QList<QRegularExpressionMatch> numbers = numbers_in(image.stem());
    if (from_last >= numbers.size()) return {};
    const QRegularExpressionMatch& number = numbers[numbers.size() - 1 - from_last];
    if (number.hasCaptured(1)) return {};
    fewest_digits = std::min(fewest_digits, number.capturedLength(2));
    const QString name = QString::fromStdString(name_as_text(image.stem().string()))
                             .remove(number.capturedStart(2), number.capturedLength(2));
    const auto [place, is_new] = places.try_emplace({image.parent_path(), name}, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(image);
  }
  return groups;
}

}  // namespace

std::optional<int> camera_number_of(const Path& file) {
  for (const Path& name : {file.filename(), file.parent_path().filename()}) {
    for (const QRegularExpressionMatch& number : numbers_in(name)) {
      if (number.hasCaptured(1)) return number.captured(2).toInt();
    }
  }
  return std::nullopt;
}

std::vector<NumberedFrames> as_numbered_frames(const std::vector<Path>& images, std::size_t calibrations) {
  constexpr std::size_t kMostViews = 8;
  for (int from_last = 0; from_last < 3; ++from_last) {
    qsizetype digits = 99;
    std::vector<NumberedFrames> groups = grouped_by_number(images, from_last, digits);
    if (groups.empty() || std::ranges::any_of(groups, [](const NumberedFrames& one) { return one.size() < 2; }))
      continue;
    // A few numbered pictures are as likely to be views, unless there are cameras to tell.
    const bool has_cameras = groups.size() > 1 && (digits > 2 || camera_number_of(groups[0][0]));
    if (calibrations > 0 ? calibrations == groups.size() : has_cameras || groups[0].size() > kMostViews) return groups;
  }
  return {};
}

}  // namespace rayfit::gui

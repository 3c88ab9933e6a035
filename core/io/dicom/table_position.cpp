#include "core/io/dicom/table_position.h"

#include "core/io/dicom/tags.h"

namespace rayfit {

TablePosition table_position(const DicomFile& header, int frame) {
  TablePosition position;
  const auto read = [&](std::initializer_list<Tag> tags, bool are_angles) {
    for (const Tag& tag : tags) {
      if (const std::optional<double> value = header.number(tag, frame)) position[tag.label()] = {*value, are_angles};
    }
  };
  read({tag::kTableVertical, tag::kTableLongitudinal, tag::kTableLateral, tag::kTableHeight, tag::kTableX, tag::kTableY,
        tag::kTableZ},
       false);
  read({tag::kTableAngle, tag::kTableTurn, tag::kTableHeadTilt, tag::kTableCradleTilt, tag::kSupportAngle,
        tag::kEccentricAngle, tag::kTablePitch, tag::kTableRoll},
       true);
  for (const Tag& tag : {tag::kTableVerticalIncrement, tag::kTableLateralIncrement, tag::kTableLongitudinalIncrement}) {
    const std::vector<double> moves = header.numbers(tag);
    if (!moves.empty()) position[tag.label()] = {frame < std::ssize(moves) ? moves[frame] : moves[0] * frame, false};
  }
  return position;
}

}  // namespace rayfit

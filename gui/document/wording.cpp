#include "gui/document/wording.h"

#include <QRegularExpression>

#include "gui/document/reader.h"

namespace rayfit::gui {
namespace {

/// Patterns and what takes their place, in this order. Whole phrases come before single keys.
constexpr std::pair<const char*, const char*> kWording[]{
    {R"(the view has no camera: .*)", "it has no camera yet. Choose one under “Camera”, or “Unknown” to have it found"},
    {R"(--search global runs it)", "Find runs it"},
    {R"(try --search auto)", "set “Search” to auto under Settings"},
    {R"(--camera (nominal|unknown))", "“Camera: \\1” in Edit case"},
    {R"(\brefine_cameras cannot)", "“Refine cameras” cannot"},
    {R"("camera": "nominal")", "“Accuracy: Nominal” in Edit case"},
    {R"("camera": "exact")", "“Accuracy: Exact” in Edit case"},
    {R"("motion": "bending"|give --motion bending)", "“May have bent” in Edit case"},
    {R"(Give a "region")", "Drag a box in the CT's slices"},
    {R"(choose with --view, once for each image)", "add the day's images and then the folder again"},
    {R"(choose with --(plan|structures))", "choose one under Treatment, and add the folder again"},
    {R"(name (it|them) with --(view|volume))", "add \\1 first"},
    {R"(give --plan or --isocentre)", "give a plan or an isocentre under Treatment"},
    {R"(choose one under "radiotherapy" in a case file, or an isocentre with --isocentre)", "give it under Treatment"},
    {R"(, and give its result's "projection"|, and give its result's to the track)", ", or calibrate the camera"},
    {R"(pick one with "frame"( or --frame, or use `rayfit track`|, from 0))", "choose “One frame” or “A sequence”"},
    {R"(give each view's "frames" as a list)", "give a “Frame offset”"},
    {R"("trial": \{"frame_rate_hz": \.\.\.\})", "a “Frame rate” under Trial"},
    {R"("frame_offset": (-?\d+))", "a “Frame offset” of \\1"},
    {R"("calibration": \{"file": \.\.\., "index": N\}|"index")", "“Camera number”"},
    {R"("calibration": \{[^}]*\})", "the C-arm's angles and distances"},
    {R"((a )?"projection"( or (a )?"calibration")?)", "a calibration file"},
    {R"("spacing_mm"(: \[x, y, z\])?)", "“Voxel size”"},
    {R"("units": "density")", "“Values: Density”"},
    {R"re("(series|structures)" or --\1)re", "\"\\1\""},
    {R"(give it as "mesh", or with --mesh)", "add it as an object of its own"},
    {R"(which can be a view's "frames")", "so choose “A sequence”"},
    {R"(Is the picture distorted\? See --distortion\.)", "Does the X-ray need a “Distortion” file?"},
    {R"(--device (\S+))", "the device \\1 (it is chosen when the window starts)"},
    {R"("pixel_spacing_mm")", "“Pixel spacing”"},
    {R"("frame_offset")", "“Frame offset”"},
    {R"("couch_degrees")", "“Couch angle”"},
    {R"("isocentre_mm")", "“Isocentre”"},
    {R"("patient_position")", "“Patient position”"},
    {R"("origin")", "“DLT origin”"},
    {R"("unit")", "“Length unit”"},
    {R"("series")", "“Series”"},
    {R"re("(structures|plan|last|match|nominal|frames|frame|image|size|auto)")re", "\\1"},
    {R"(\bradiotherapy(\.\w+)?:)", "Treatment:"},
    {R"(\btrial\.\w+:)", "Trial:"},
};

}  // namespace

QString in_window_words(const std::string& message, const Case& input) {
  QString text = QString::fromStdString(message);
  for (const std::string& own : {input.file.string() + ": ", std::string("the case: ")}) {
    if (message.starts_with(own)) text = QString::fromStdString(message.substr(own.size()));
  }
  const auto name_places = [&](const char* list, const std::vector<std::string>& names) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      const QString place = QString::fromStdString(place_of(list, i));
      if (!text.contains(place)) continue;  // compiling a pattern is slow, and this runs on every change
      text.replace(QRegularExpression(QRegularExpression::escape(place) + R"((\.\w+)*)"),
                   QString::fromStdString(names[i]));
    }
  };
  const std::vector<std::string> names = input.view_names();
  std::vector<std::string> labels;
  for (std::size_t i = 0; i < names.size(); ++i) {
    labels.push_back(view_label(input, i));
    text.replace(QString::fromStdString("'" + names[i] + "'"), QString::fromStdString("'" + labels[i] + "'"));
  }
  name_places("views", labels);
  name_places("objects", input.object_names());
  labels.clear();
  for (const JointEntry& joint : input.joints) labels.push_back(joint.name);
  name_places("joints", labels);
  static const std::vector<std::pair<QRegularExpression, QString>> wording = [] {
    std::vector<std::pair<QRegularExpression, QString>> all;
    for (const auto& [pattern, words] : kWording) all.emplace_back(QRegularExpression(pattern), words);
    return all;
  }();
  for (const auto& [pattern, words] : wording) text.replace(pattern, words);
  return text;
}

}  // namespace rayfit::gui

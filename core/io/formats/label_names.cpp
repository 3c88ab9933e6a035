#include "core/io/formats/label_names.h"

#include <pugixml.hpp>

#include <map>
#include <set>

#include "core/image/volume.h"
#include "core/io/dicom/structures.h"
#include "core/io/files.h"
#include "core/io/pixels/format.h"
#include "core/io/pixels/nifti.h"
#include "core/io/pixels/text_header.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

LabelTable total_segmentator_bones() {
  LabelTable bones{{"sacrum", 25}, {"vertebrae_S1", 26}, {"skull", 91}, {"sternum", 116}};
  // Vertebrae count from the pelvis up.
  int number = 27;
  for (const auto& [region, count] : {std::pair{'L', 5}, {'T', 12}, {'C', 7}}) {
    for (int level = count; level > 0; --level) bones.emplace(fmt::format("vertebrae_{}{}", region, level), number++);
  }
  number = 69;
  for (const char* bone : {"humerus", "scapula", "clavicula", "femur", "hip"}) {
    for (const char* side : {"left", "right"}) bones.emplace(fmt::format("{}_{}", bone, side), number++);
  }
  number = 92;
  for (const char* side : {"left", "right"}) {
    for (int rib = 1; rib <= 12; ++rib) bones.emplace(fmt::format("rib_{}_{}", side, rib), number++);
  }
  return bones;
}

void add_label(LabelTable& table, const std::string& name, std::string_view number) {
  const double value = parse_number(number).value_or(0);
  if (value >= 1 && value < 1e9) table.emplace(trim(name), static_cast<int>(value));
}

LabelTable table_in(const Path& file) {
  LabelTable table;
  const PixelFormat format = pixel_format_of(file);
  if (format == PixelFormat::nifti) {
    // TotalSegmentator and Connectome Workbench write this XML.
    for (const std::string& extension : nifti_extensions(file)) {
      pugi::xml_document xml;
      xml.load_string(extension.c_str());
      for (const pugi::xpath_node& label : xml.select_nodes("//LabelTable/Label"))
        add_label(table, label.node().text().get(), label.node().attribute("Key").value());
    }
  } else if (format == PixelFormat::nrrd) {
    const TextHeader header(file);
    std::vector<int> layers;
    std::vector<LabelTable::iterator> entries;
    for (int segment = 0; !header.pair(fmt::format("Segment{}_Name", segment)).empty(); ++segment) {
      const auto key = [&](const char* name) { return header.pair(fmt::format("Segment{}_{}", segment, name)); };
      // Before segments shared layers, each was 1 in its own.
      const double value = parse_number(key("LabelValue")).value_or(1);
      const double layer = parse_number(key("Layer")).value_or(segment);
      if (!(value >= 1 && value < kLabelsInLayer && layer >= 0 && layer < 1000)) continue;
      entries.push_back(table.emplace(trim(key("Name")), static_cast<int>(value)));
      layers.push_back(static_cast<int>(layer));
    }
    std::multiset<int> values;
    for (const auto& [name, value] : table) values.insert(value);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (int& value = entries[i]->second; values.count(value) > 1) value = label_in_layer(value, layers[i]);
    }
  } else if (is_segmentation(file)) {
    const StructureFile segments(file);
    for (const StructureFile::Entry& entry : segments.entries()) add_label(table, entry.name, entry.number);
  }
  return table;
}

/// Programs differ in case, blanks, and how they say that a level is a vertebra.
std::string plain_name(std::string_view name) {
  std::string plain = lower_case(trim(name));
  std::ranges::replace(plain, ' ', '_');
  for (const std::string_view word : {"vertebrae_", "_vertebra"}) {
    if (const std::size_t at = plain.find(word); at != std::string::npos) plain.erase(at, word.size());
  }
  return plain;
}

}  // namespace

LabelTable label_table(const Source& map) {
  return map.array() != nullptr || map.is_folder() ? LabelTable() : table_in(map.path());
}

NamedLabel label_named(const Source& map, std::string_view name) {
  const LabelTable own = label_table(map);
  const LabelTable table = own.empty() ? total_segmentator_bones() : own;
  std::vector<std::string> known;
  std::vector<int> found;
  for (const auto& [label, value] : table) {
    known.push_back(label);
    if (table.contains(std::string(name)) ? label == name : plain_name(label) == plain_name(name))
      found.push_back(value);
  }
  const std::string owner = own.empty() ? "TotalSegmentator" : map.path().filename().string();
  if (found.empty())
    throw InputError(fmt::format("{} has no label \"{}\"; {}", owner, name, suggestion_for(name, known)));
  if (found.size() > 1)
    throw InputError(
        fmt::format("{} has several labels \"{}\"; give one of the numbers {}", owner, name, fmt::join(found, ", ")));
  return {found[0], own.empty()};
}

}  // namespace rayfit

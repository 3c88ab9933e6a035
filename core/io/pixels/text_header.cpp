#include "core/io/pixels/text_header.h"

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>

#include "core/io/text.h"

namespace rayfit {
namespace {

/// How many bytes a zlib or gzip stream gives; 0 if it is damaged, or longer than `stored_bytes`.
std::size_t inflated_size(const Path& file, std::size_t offset, double stored_bytes, std::size_t enough) {
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(offset));
  std::vector<char> in(std::size_t{1} << 16U);
  std::vector<Bytef> out(std::size_t{1} << 18U);
  z_stream state{};
  constexpr int kEitherHeader = 15 + 32;
  int status = inflateInit2(&state, kEitherHeader);
  while (status == Z_OK && state.total_out <= enough) {
    if (state.avail_in == 0) {
      state.avail_in = stream.read(in.data(), static_cast<std::streamsize>(in.size())).gcount();
      state.next_in = reinterpret_cast<Bytef*>(in.data());
    }
    state.next_out = out.data();
    state.avail_out = out.size();
    status = inflate(&state, Z_NO_FLUSH);
  }
  const std::size_t total = state.total_out;
  const bool is_damaged = status == Z_DATA_ERROR || static_cast<double>(state.total_in) > stored_bytes;
  inflateEnd(&state);
  return is_damaged ? 0 : total;
}

/// ITK copies these parts of a MetaImage's line into 255 bytes, and ends the process if they do not fit.
bool overflows_meta_reader(std::string_view line) {
  constexpr std::size_t kMostBytes = 254;
  constexpr std::array<std::string_view, 4> kCopiedKeys{"Comment", "Name", "ObjectType", "ObjectSubType"};
  const std::size_t mark = line.find_first_of("=:");
  const std::string_view key = trim(line.substr(0, mark));
  return key.size() > kMostBytes || (mark != std::string_view::npos && std::ranges::count(kCopiedKeys, key) > 0 &&
                                     trim(line.substr(mark + 1)).size() > kMostBytes);
}

/// ITK quotes a bad NRRD field in a message of 1024 bytes, with the same end. Only free text is rightly that long.
bool overflows_nrrd_reader(std::string_view line) {
  constexpr std::size_t kMostBytes = 800;
  const std::size_t pair = line.find(":=");
  const bool is_pair = pair != std::string_view::npos && pair < line.find(": ");
  return line.size() > kMostBytes && !is_pair && !line.starts_with('#') && !line.starts_with("content: ");
}

}  // namespace

TextHeader::TextHeader(Path file) : file_(std::move(file)) {
  const std::string head = read_head(file_, std::size_t{1} << 20U);
  is_nrrd_ = head.starts_with("NRRD");
  for (const std::string_view line : split(head, '\n')) {
    end_ += line.size() + 1;
    if (is_nrrd_ && trim(line).empty()) return;
    if (!is_nrrd_ && overflows_meta_reader(line))
      refuse(file_, "the header is damaged, or has a key, name or comment of over 254 bytes, which cannot be read");
    if (is_nrrd_ && overflows_nrrd_reader(line))
      refuse(file_, "the header is damaged: a field is {} bytes long", line.size());
    const std::size_t mark = line.find(is_nrrd_ ? ':' : '=');
    if (mark == std::string_view::npos) continue;
    if (line.substr(mark).starts_with(":=")) {
      values_[":=" + std::string(line.substr(0, mark))] = trim(line.substr(mark + 2));
      continue;
    }
    std::string key = lower_case(trim(line.substr(0, mark)));
    std::erase(key, ' ');
    values_[key] = trim(line.substr(mark + 1));
    if (key == "elementdatafile") return;
  }
  if (!is_nrrd_) refuse(file_, "the header is cut short or damaged: it has no ElementDataFile");
}

std::string TextHeader::operator[](const std::string& key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? "" : found->second;
}

bool TextHeader::is_set(const std::string& key) const {
  return lower_case((*this)[key]).starts_with('t') || (*this)[key] == "1";
}

std::vector<double> TextHeader::numbers(const std::string& key) const {
  std::string text = (*this)[key];
  std::ranges::replace_if(
      text, [](char c) { return c == '(' || c == ')' || c == ',' || c == '\t'; }, ' ');
  std::vector<double> numbers;
  for (const std::string_view word : split(text, ' ')) {
    if (const std::optional<double> number = parse_number(word); number && std::isfinite(*number))
      numbers.push_back(*number);
  }
  return numbers;
}

Path TextHeader::data_file() const {
  const std::string name = (*this)[is_nrrd_ ? "datafile" : "elementdatafile"];
  if (name.empty() || lower_case(name) == "local") return file_;
  if (name.starts_with("LIST") || name.find('%') != std::string::npos)
    refuse(file_, "data in a list of files is not supported; save it as one file");
  return file_.parent_path() / name;
}

std::optional<std::array<double, 3>> TextHeader::millimetres_per_unit() const {
  static const std::map<std::string, double> known{
      {"mm", 1},          {"millimeter", 1}, {"millimetre", 1}, {"cm", 10},           {"centimeter", 10},
      {"centimetre", 10}, {"m", 1000},       {"meter", 1000},   {"metre", 1000},      {"um", 1e-3},
      {"µm", 1e-3},       {"μm", 1e-3},      {"micron", 1e-3},  {"micrometer", 1e-3}, {"micrometre", 1e-3},
      {"nm", 1e-6},       {"?", 1},          {"???", 1}};
  std::string units = lower_case(is_nrrd_ ? (*this)[values_.contains("spaceunits") ? "spaceunits" : "units"]
                                          : (*this)["distanceunits"]);
  std::erase(units, '"');
  std::array<double, 3> mm{1, 1, 1};
  std::size_t axis = 0;
  for (std::string_view unit : split(units, ' ')) {
    if (unit.empty() || axis == mm.size()) continue;
    if (unit.size() > 3 && unit.ends_with('s')) unit.remove_suffix(1);
    if (unit == "pixel" || unit == "voxel" || unit == "px") return std::nullopt;
    const auto found = known.find(std::string(unit));
    if (found == known.end())
      refuse(file_, "its unit of length, '{}', is not supported; expected mm, cm, m or um", unit);
    std::fill(mm.begin() + axis++, mm.end(), found->second);
  }
  return mm;
}

void TextHeader::place_in_nrrd_space(VoxelFrame& frame, Warnings& warnings) const {
  const std::string space = lower_case((*this)["space"]);
  const std::vector<double> steps = numbers("spacedirections");
  std::vector<double> origin = numbers("spaceorigin");
  if (steps.size() != 9) return;
  origin.resize(3);
  const bool is_ras = space.starts_with("ras") || space.starts_with("right");
  const bool is_las =
      space.starts_with("las") || (space.starts_with("left") && space.find("anterior") != std::string::npos);
  if (!is_ras && !is_las && !space.starts_with("l")) {
    warnings.push_back(fmt::format("{} does not say how its axes lie in the patient; they are taken as LPS.",
                                   file_.filename().string()));
  }
  // ITK turns the wrong axis of LAS.
  for (std::size_t column = 0; column < 4; ++column) {
    const double* given = column < 3 ? &steps[3 * column] : origin.data();
    frame[column] = {is_ras ? -given[0] : given[0], is_ras || is_las ? -given[1] : given[1], given[2]};
  }
}

void TextHeader::warn_of_unused_geometry(Warnings& warnings) const {
  const bool has_matrix =
      values_.contains("transformmatrix") || values_.contains("rotation") || values_.contains("orientation");
  const std::string orientation = (*this)["anatomicalorientation"];
  const bool has_other_orientation = !has_matrix && !orientation.empty() && !orientation.starts_with('?') &&
                                     !orientation.starts_with("RA" + std::string(orientation.size() > 2 ? "I" : ""));
  const bool has_centre =
      has_matrix && std::ranges::any_of(numbers("centerofrotation"), [](double at) { return at != 0; });
  if (!has_other_orientation && !has_centre) return;
  warnings.push_back(
      fmt::format("The {} of {} is not applied, as in ITK and 3D Slicer: only TransformMatrix and Offset place it.",
                  has_centre ? "CenterOfRotation" : "AnatomicalOrientation", file_.filename().string()));
}

std::optional<VoxelFrame> TextHeader::frame(VoxelFrame as_itk_has_it, Warnings& warnings) const {
  const std::size_t spacings = is_nrrd_ ? numbers("spacedirections").size() + numbers("spacings").size()
                                        : numbers("elementspacing").size() + numbers("elementsize").size();
  const bool lacks_one = lower_case((*this)["spacings"]).find("nan") != std::string::npos;
  const std::optional<std::array<double, 3>> mm = spacings == 0 || lacks_one ? std::nullopt : millimetres_per_unit();
  if (!mm) return std::nullopt;
  is_nrrd_ ? place_in_nrrd_space(as_itk_has_it, warnings) : warn_of_unused_geometry(warnings);
  for (std::array<double, 3>& column : as_itk_has_it)
    std::ranges::transform(column, *mm, column.begin(), std::multiplies{});
  return as_itk_has_it;
}

Rescale TextHeader::rescale() const {
  const double slope = parse_number((*this)["elementtointensityfunctionslope"]).value_or(1);
  return {slope == 0 ? 1 : slope, parse_number((*this)["elementtointensityfunctionoffset"]).value_or(0)};
}

std::optional<RawPlanes> TextHeader::locate(std::size_t expected_bytes, SampleType type) const {
  const Path data = data_file();
  const std::size_t size = require_file(data);
  const std::vector<double> skip = numbers(is_nrrd_ ? "byteskip" : "headersize");
  const double skipped = skip.empty() ? 0 : std::min(skip[0], 1e15);
  std::size_t offset = data == file_ ? end_ : 0;
  const std::string encoding = is_nrrd_ ? lower_case((*this)["encoding"]) : is_set("compresseddata") ? "gzip" : "raw";
  if (skipped > 0 && (!is_nrrd_ || encoding == "raw"))
    offset = (is_nrrd_ ? offset : 0) + static_cast<std::size_t>(skipped);
  offset = std::min(offset, size);
  if (!is_nrrd_ && values_.contains("binarydata") && !is_set("binarydata"))
    refuse(file_, "MetaImage data as text is not supported; save it as binary");
  if (encoding.starts_with("bz")) refuse(file_, "bzip2 encoding is not supported; save it raw or with gzip");

  std::size_t found = size - offset;
  const bool has_line_skip = !numbers("lineskip").empty() && numbers("lineskip")[0] != 0;
  if (encoding != "raw") {
    // ITK notices a cut NRRD itself, but only once it has spent the memory. That is little for a modest claim.
    constexpr std::size_t kModestRatio = 8;
    if (is_nrrd_ && (found * kModestRatio >= expected_bytes || has_line_skip)) return std::nullopt;
    const double stored = parse_number((*this)["compresseddatasize"]).value_or(0);
    // Without it, ITK would inflate the header too, and hand back whatever was in its memory.
    if (!is_nrrd_ && data == file_ && !(stored > 0))
      refuse(file_, "the header is damaged: its data is compressed, but CompressedDataSize is missing");
    if (encoding.starts_with("gz")) found = inflated_size(data, offset, stored > 0 ? stored : HUGE_VAL, expected_bytes);
    if (!is_nrrd_ && found > expected_bytes)
      refuse(file_, "the header is damaged: it promises {} bytes of pixels, but there are more", expected_bytes);
  }
  if (found < expected_bytes) refuse_as_cut(data, found, expected_bytes);
  if (encoding != "raw" || has_line_skip) return std::nullopt;
  const bool is_big = (*this)["endian"] == "big" || is_set("binarydatabyteordermsb") || is_set("elementbyteordermsb");
  return RawPlanes{data, skipped < 0 ? size - expected_bytes : offset, type,
                   is_big != (std::endian::native == std::endian::big), rescale()};
}

}  // namespace rayfit

#include "core/io/pixels/payload.h"

#include <zlib.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "core/io/limits.h"
#include "core/io/pixels/stack.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

struct Fields {
  std::map<std::string, std::string> values;  ///< by key in lower case
  std::size_t end = 0;
  bool is_nrrd = false;

  [[nodiscard]] std::string operator[](const std::string& key) const {
    const auto found = values.find(key);
    return found == values.end() ? "" : found->second;
  }
  [[nodiscard]] bool is_set(const std::string& key) const {
    return lower_case((*this)[key]).starts_with('t') || (*this)[key] == "1";
  }
};

Fields read_fields(const Path& file) {
  const std::string head = read_head(file, std::size_t{1} << 20U);
  Fields fields{.is_nrrd = head.starts_with("NRRD")};
  for (const std::string_view line : split(head, '\n')) {
    fields.end += line.size() + 1;
    if (fields.is_nrrd && trim(line).empty()) return fields;
    const std::size_t mark = line.find(fields.is_nrrd ? ':' : '=');
    if (mark == std::string_view::npos) continue;
    const std::string key = lower_case(trim(line.substr(0, mark)));
    fields.values[key] = trim(line.substr(mark + 1));
    if (key == "elementdatafile") return fields;
  }
  if (!fields.is_nrrd) refuse(file, "the header is cut short or damaged: it has no ElementDataFile");
  return fields;
}

Path data_file_of(const Path& file, const Fields& fields) {
  const std::string name = fields.is_nrrd ? fields["data file"] + fields["datafile"] : fields["elementdatafile"];
  if (name.empty() || lower_case(name) == "local") return file;
  if (name.starts_with("LIST") || name.find('%') != std::string::npos) {
    refuse(file, "data in a list of files is not supported; save it as one file");
  }
  return file.parent_path() / name;
}

/// How many bytes a zlib or gzip stream gives; 0 if it is damaged.
std::size_t inflated_size(const Path& file, std::size_t offset, std::size_t enough) {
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
  inflateEnd(&state);
  return status == Z_DATA_ERROR ? 0 : total;
}

void check_jpeg(const Path& file) {
  const std::string bytes = read_head(file, limits::kTextBytes);
  const std::size_t last_scan = bytes.rfind("\xFF\xDA");
  if (last_scan == std::string::npos || bytes.find("\xFF\xD9", last_scan) == std::string::npos) {
    refuse(file, "the JPEG data is cut short");
  }
}

}  // namespace

TextHeader read_text_header(const Path& file) {
  const Fields fields = read_fields(file);
  const std::string spacing = fields.is_nrrd ? fields["space directions"] + fields["spacings"]
                                             : fields["elementspacing"] + fields["elementsize"];
  return {!spacing.empty() && lower_case(spacing).find("nan") == std::string::npos, data_file_of(file, fields)};
}

void check_payload(const Path& file, std::size_t expected_bytes) {
  if (read_head(file, 2) == "\xFF\xD8") return check_jpeg(file);
  const Fields fields = read_fields(file);
  const Path data = data_file_of(file, fields);
  const std::size_t size = require_file(data);
  const double skipped = std::clamp(parse_number(fields["headersize"]).value_or(0), 0.0, 1e15);
  const std::size_t offset = std::min(size, skipped > 0    ? static_cast<std::size_t>(skipped)
                                            : data == file ? fields.end
                                                           : 0);
  std::size_t found = size - offset;
  if (fields.is_nrrd) {
    // ITK notices a cut NRRD itself, but only once it has spent the memory.
    constexpr std::size_t kBestRatio = 1100;
    if (fields["encoding"] != "raw" && found * kBestRatio >= expected_bytes) return;
  } else if (!fields["binarydata"].empty() && !fields.is_set("binarydata")) {
    refuse(file, "MetaImage data as text is not supported; save it as binary");
  } else if (fields.is_set("compresseddata")) {
    found = inflated_size(data, offset, expected_bytes);
  }
  if (found < expected_bytes) refuse_as_cut(data, found, expected_bytes);
}

}  // namespace rayfit

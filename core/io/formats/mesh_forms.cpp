#include "core/io/formats/mesh_forms.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>

#include "core/base/error.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

/// The lines for which `keeps` holds, as it leaves them, in lower case, with single spaces and no comments. A backslash
/// joins two.
std::string plain_lines(std::string_view bytes, const std::function<bool(std::string&)>& keeps) {
  const std::string text = lower_case(decode_text(bytes));
  std::string plain;
  std::string line;
  for (const std::string_view own : split(text, '\n')) {
    for (const unsigned char c : own.substr(0, own.find('#'))) {
      if (c > ' ' || (!line.empty() && line.back() != ' ')) line += static_cast<char>(std::max<int>(c, ' '));
    }
    if (line.ends_with(' ')) line.pop_back();
    if (line.ends_with('\\') && line.starts_with("f ")) {
      line.back() = ' ';
      continue;
    }
    if (!line.empty() && keeps(line)) plain.append(line).append("\n");
    line.clear();
  }
  return plain;
}

PlainMesh plain_stl(std::string_view bytes) {
  constexpr std::size_t kHeader = 84;
  constexpr std::size_t kTriangle = 50;
  // A binary file may start with "solid" too, but it holds zeros from its count on.
  const bool is_text = decode_text(bytes.substr(0, 1024)).find('\0') == std::string::npos;
  if (!is_text && bytes.size() >= kHeader) {
    std::uint32_t count = 0;
    std::memcpy(&count, &bytes[kHeader - sizeof count], sizeof count);
    const auto room = static_cast<std::uint32_t>((bytes.size() - kHeader) / kTriangle);
    if (count > room)
      throw InputError(fmt::format("the mesh is cut short: it holds {} of its {} triangles", room, count));
    if (count == 0) count = room;  // a program that streams its triangles does not know their number
    std::string plain(bytes.substr(0, kHeader + count * kTriangle));
    std::memcpy(&plain[kHeader - sizeof count], &count, sizeof count);
    return {std::move(plain)};
  }
  bool has_end = false;
  const std::string facets = plain_lines(bytes, [&](std::string& line) {
    if (line.starts_with("facet normal") && line.find("outer") == std::string::npos)
      line = "facet normal 0 0 0";  // unused, and often no numbers
    has_end = line.starts_with("endsolid") || line.starts_with("end solid");
    return !has_end && !line.starts_with("solid");
  });
  return {"solid mesh\n" + facets + "endsolid mesh\n", 0, has_end};
}

PlainMesh plain_ply(std::string_view bytes) {
  constexpr std::string_view kEnd = "\nend_header";
  const auto is_no_remark = [](std::string_view line) {
    return !line.starts_with("comment") && !line.starts_with("obj_info");
  };
  const bool is_binary = bytes.substr(0, 4096).find("format binary_") != std::string_view::npos;
  const std::string text = is_binary ? "" : plain_lines(bytes, is_no_remark);
  const std::string_view whole = is_binary ? bytes : text;
  const std::size_t end = whole.find(kEnd);
  const std::size_t last = end == std::string_view::npos ? end : whole.find('\n', end + 1);
  if (last == std::string_view::npos) throw InputError("the mesh is cut short or damaged: its header has no end");

  // Assimp takes a line feed off the start of binary data, so the header must leave it one.
  PlainMesh plain{plain_lines(whole.substr(0, end), is_no_remark) + (is_binary ? "end_header\r\n" : "end_header\n")};
  double count = 0;
  double values = 0;
  for (const std::string_view line : lines_of(plain.bytes)) {
    const bool is_element = line.starts_with("element ");
    if (is_element) count = std::abs(parse_number(split(line, ' ').back()).value_or(HUGE_VAL));
    if (line.starts_with("element tristrips ") && count > 0)
      throw InputError("triangle strips are not supported; save the mesh with plain faces");
    if (line.starts_with("element face ")) plain.faces = count;
    if (line.starts_with("property ")) values += count;
    if (!(std::max(values, count) < static_cast<double>(whole.size() - last)))
      throw InputError("the mesh is cut short: it holds less than its header promises");
  }
  plain.bytes += whole.substr(last + 1);
  return plain;
}

/// Normals, colours and textures are of no use here, and programs spell them in many ways.
bool keep_shape_of_obj(std::string& line) {
  if (!line.starts_with("v ") && !line.starts_with("f ")) return false;
  std::vector<std::string_view> words = split(line, ' ');
  if (line[0] == 'v' && words.size() > 5) words.resize(4);  // a lone fourth number is a weight
  for (std::string_view& word : words) word = word.substr(0, word.find('/'));
  line = fmt::format("{}", fmt::join(words, " "));
  return true;
}

}  // namespace

PlainMesh plain_mesh(std::string_view bytes, std::string_view extension) {
  if (extension == ".stl") return plain_stl(bytes);
  if (extension == ".ply") return plain_ply(bytes);
  return {plain_lines(bytes, keep_shape_of_obj)};
}

}  // namespace rayfit

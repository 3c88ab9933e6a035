#include "core/io/pixels/nifti.h"

#include <nifti2_io.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <map>
#include <memory>

#include "core/io/output.h"

namespace rayfit {
namespace {

using GzFile = std::unique_ptr<gzFile_s, decltype(&gzclose)>;

GzFile open_nifti(const Path& file) {
  GzFile stream(gzopen(file.c_str(), "rb"), &gzclose);
  if (!stream) refuse(Code::unreadable_file, file, "cannot open the file: {}", std::generic_category().message(errno));
  return stream;
}

SampleType sample_type(const Path& file, int datatype) {
  static const std::map<int, SampleType> types{{DT_UINT8, SampleType::u8},    {DT_INT8, SampleType::i8},
                                               {DT_UINT16, SampleType::u16},  {DT_INT16, SampleType::i16},
                                               {DT_UINT32, SampleType::u32},  {DT_INT32, SampleType::i32},
                                               {DT_UINT64, SampleType::u64},  {DT_INT64, SampleType::i64},
                                               {DT_FLOAT32, SampleType::f32}, {DT_FLOAT64, SampleType::f64}};
  const auto found = types.find(datatype);
  if (found == types.end())
    refuse(file, "its data type {} is not supported: one real number a voxel is needed", datatype);
  return found->second;
}

template <class Real>
VoxelFrame from_ras(const std::array<const Real*, 3>& rows, double mm) {
  VoxelFrame frame{};
  for (int column = 0; column < 4; ++column) {
    frame[column] = {-mm * rows[0][column], -mm * rows[1][column], mm * rows[2][column]};
  }
  return frame;
}

/// How far apart two frames can put a voxel.
double disagreement_mm(const VoxelFrame& a, const VoxelFrame& b, const std::array<int, 3>& size) {
  double sum = 0;
  for (int column = 0; column < 4; ++column) {
    sum += std::hypot(a[column][0] - b[column][0], a[column][1] - b[column][1], a[column][2] - b[column][2]) *
           (column < 3 ? size[column] : 1);
  }
  return sum;
}

template <class Header>
std::optional<VoxelFrame> frame_of(const Path& file, const Header& header, const std::array<int, 3>& size,
                                   Warnings& warnings) {
  const int unit = XYZT_TO_SPACE(header.xyzt_units);
  const double mm = unit == NIFTI_UNITS_METER ? 1000 : unit == NIFTI_UNITS_MICRON ? 0.001 : 1;
  const auto* step = header.pixdim;
  const bool has_spacing = step[1] > 0 && step[2] > 0 && step[3] > 0;
  const VoxelFrame sform = from_ras(std::array{+header.srow_x, +header.srow_y, +header.srow_z}, mm);
  if (header.qform_code <= 0 || !has_spacing) {
    if (header.sform_code > 0) return sform;
    if (!has_spacing) return std::nullopt;
    warnings.push_back(fmt::format("{} has neither a qform nor an sform; its axes are taken as LPS, from the origin.",
                                   file.filename().string()));
    return VoxelFrame{{{mm * step[1], 0, 0}, {0, mm * step[2], 0}, {0, 0, mm * step[3]}, {0, 0, 0}}};
  }
  const nifti_dmat44 matrix =
      nifti_quatern_to_dmat44(header.quatern_b, header.quatern_c, header.quatern_d, header.qoffset_x, header.qoffset_y,
                              header.qoffset_z, step[1], step[2], step[3], step[0]);
  const VoxelFrame qform = from_ras<double>({matrix.m[0], matrix.m[1], matrix.m[2]}, mm);
  if (header.sform_code <= 0) return qform;
  constexpr double kRoundingMm = 0.2;
  if (const double apart = disagreement_mm(qform, sform, size); !(apart <= kRoundingMm)) {
    warnings.push_back(
        fmt::format("The qform and the sform of {} disagree by up to {:.1f} mm; the sform is used. ITK and 3D Slicer "
                    "may use the qform, and then show the volume elsewhere.",
                    file.filename().string(), apart));
  }
  return sform;
}

/// What either version's header says.
struct NiftiLayout {
  Stack stack;
  RawPlanes planes;
};

template <class Header>
NiftiLayout read_layout(const Path& file, gzFile stream, bool is_swapped, Warnings& warnings) {
  constexpr int kVersion = std::is_same_v<Header, nifti_1_header> ? 1 : 2;
  Header header{};
  if (gzread(stream, &header, sizeof header) != sizeof header)
    refuse(file, "the file is cut short within its NIfTI header");
  if (is_swapped) swap_nifti_header(&header, kVersion);
  if (header.magic[0] != 'n' || header.magic[1] != '+')
    refuse(file, "Analyze and two-file NIfTI are not supported, or the header is damaged");
  if (header.dim[0] < 1 || header.dim[0] > 7 || !(header.vox_offset >= 0 && header.vox_offset < 1'000'000'000))
    refuse(file, "the NIfTI header is damaged");
  std::array<std::size_t, 3> size{1, 1, 1};
  for (int axis = 1; axis <= header.dim[0]; ++axis) {
    if (axis <= 3) size[axis - 1] = std::max<std::int64_t>(0, header.dim[axis]);
    if (axis > 3 && header.dim[axis] > 1)
      refuse(file, "it has {} dimensions; save one 3D volume of it", +header.dim[0]);
  }
  checked_count(file, size[0], size[1], size[2]);
  NiftiLayout layout{{{static_cast<int>(size[0]), static_cast<int>(size[1]), static_cast<int>(size[2])}},
                     {file, std::max(sizeof header + 4, static_cast<std::size_t>(header.vox_offset)),
                      sample_type(file, header.datatype), is_swapped}};
  layout.stack.frame = frame_of(file, header, layout.stack.size, warnings);
  if (header.scl_slope != 0 && std::isfinite(header.scl_slope + header.scl_inter))
    layout.planes.rescale = {header.scl_slope, header.scl_inter};
  return layout;
}

/// A header starts with its own size, which tells its version and its byte order.
NiftiLayout read_either_layout(const Path& file, gzFile stream, Warnings& warnings) {
  std::int32_t size = 0;
  gzread(stream, &size, sizeof size);
  gzrewind(stream);
  for (const bool is_swapped : {false, true}) {
    if (size == sizeof(nifti_1_header)) return read_layout<nifti_1_header>(file, stream, is_swapped, warnings);
    if (size == sizeof(nifti_2_header)) return read_layout<nifti_2_header>(file, stream, is_swapped, warnings);
    nifti_swap_4bytes(1, &size);
  }
  refuse(file, "this is no NIfTI image, or its header is cut short or damaged");
}

}  // namespace

Stack read_nifti(const Path& file, const StackRequest& request, Warnings& warnings) {
  const std::size_t file_bytes = require_file(file);
  const GzFile stream = open_nifti(file);
  gzbuffer(stream.get(), 1U << 18U);
  NiftiLayout layout = read_either_layout(file, stream.get(), warnings);
  Stack& stack = layout.stack;
  const RawPlanes& planes = layout.planes;
  const std::size_t count = checked_count(file, stack.size[0], stack.size[1], stack.size[2]);
  const std::size_t bytes = size_of(planes.type);
  if (gzdirect(stream.get()) != 0) {
    if (file_bytes < planes.offset + count * bytes)
      refuse_as_cut(file, file_bytes - std::min(file_bytes, planes.offset), count * bytes);
    if (request.may_leave_unread) stack.unread = planes;
    if (stack.unread) return stack;
  }

  gzseek(stream.get(), static_cast<z_off_t>(planes.offset), SEEK_SET);
  constexpr std::size_t kPiece = std::size_t{1} << 18U;
  std::vector<char> piece(kPiece * bytes);
  while (stack.values.size() < count) {
    const std::size_t done = stack.values.size();
    const std::size_t wanted = std::min(kPiece, count - done);
    const std::size_t found = std::max(0, gzread(stream.get(), piece.data(), wanted * bytes));
    if (found != wanted * bytes) refuse_as_cut(file, done * bytes + found, count * bytes);
    if (planes.is_swapped && bytes > 1)
      nifti_swap_Nbytes(static_cast<std::int64_t>(wanted), static_cast<int>(bytes), piece.data());
    const std::span<float> values = append_room(stack.values, wanted, count);
    convert_samples(piece.data(), planes.type, 1, wanted, values.data());
    planes.rescale.apply(values);
  }
  gzread(stream.get(), piece.data(), piece.size());  // reaching the end makes zlib compare the checksum
  int status = Z_OK;
  gzerror(stream.get(), &status);
  if (status != Z_OK) refuse(file, "the compressed data is damaged or cut short");
  return std::move(stack);
}

std::vector<std::string> nifti_extensions(const Path& file) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 24U;
  const GzFile stream = open_nifti(file);
  Warnings ignored;
  const RawPlanes planes = read_either_layout(file, stream.get(), ignored).planes;
  std::string bytes(std::min(planes.offset - gztell(stream.get()), kMostBytes), '\0');
  bytes.resize(std::max(0, gzread(stream.get(), bytes.data(), bytes.size())));
  // Four bytes say whether there are any. Each then starts with its size and its kind.
  std::vector<std::string> extensions;
  for (std::size_t at = 4; at + 8 <= bytes.size() && bytes[0] != 0;) {
    std::uint32_t size = 0;
    std::memcpy(&size, &bytes[at], sizeof size);
    if (planes.is_swapped) nifti_swap_4bytes(1, &size);
    if (size < 8) break;
    extensions.push_back(bytes.substr(at + 8, size - 8));
    at += size;
  }
  return extensions;
}

void write_nifti(Outputs& outputs, const Path& file, const Stack& stack, bool rounds) {
  nifti_1_header header{};
  header.sizeof_hdr = sizeof header;
  std::ranges::fill(header.dim, 1);
  std::ranges::fill(header.pixdim, 1.0F);
  header.dim[0] = 3;
  const VoxelFrame& frame = stack.frame.value();
  for (int axis = 0; axis < 4; ++axis) {
    header.srow_x[axis] = static_cast<float>(-frame[axis][0]);
    header.srow_y[axis] = static_cast<float>(-frame[axis][1]);
    header.srow_z[axis] = static_cast<float>(frame[axis][2]);
    if (axis == 3) break;
    header.dim[axis + 1] = static_cast<std::int16_t>(stack.size[axis]);
    header.pixdim[axis + 1] = static_cast<float>(std::hypot(frame[axis][0], frame[axis][1], frame[axis][2]));
  }
  header.datatype = rounds ? DT_INT16 : DT_FLOAT32;
  header.bitpix = rounds ? 16 : 32;
  header.vox_offset = 352;
  header.xyzt_units = NIFTI_UNITS_MM;
  header.sform_code = NIFTI_XFORM_SCANNER_ANAT;
  std::memcpy(header.magic, "n+1", 4);
  std::vector<std::int16_t> whole(rounds ? stack.values.size() : 0);
  for (std::size_t i = 0; i < whole.size(); ++i) whole[i] = static_cast<std::int16_t>(std::lround(stack.values[i]));
  const void* samples = rounds ? static_cast<const void*>(whole.data()) : stack.values.data();
  constexpr std::uint32_t kNoExtension = 0;
  OutputFile output(outputs, file);
  GzFile stream(gzopen(output.draft().c_str(), "wbe"), &gzclose);
  if (!stream || gzfwrite(&header, sizeof header, 1, stream.get()) != 1 ||
      gzfwrite(&kNoExtension, 4, 1, stream.get()) != 1 ||
      gzfwrite(samples, header.bitpix / 8, stack.values.size(), stream.get()) != stack.values.size() ||
      gzclose(stream.release()) != Z_OK) {
    throw WriteError(file, errno);
  }
  output.finish();
}

}  // namespace rayfit

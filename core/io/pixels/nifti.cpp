#include "core/io/pixels/nifti.h"

#include <nifti1_io.h>
#include <unistd.h>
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

VoxelFrame from_ras(const std::array<const float*, 3>& rows, double mm) {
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

std::optional<VoxelFrame> frame_of(const Path& file, const nifti_1_header& header, const std::array<int, 3>& size,
                                   Warnings& warnings) {
  const int unit = XYZT_TO_SPACE(header.xyzt_units);
  const double mm = unit == NIFTI_UNITS_METER ? 1000 : unit == NIFTI_UNITS_MICRON ? 0.001 : 1;
  const float* step = header.pixdim;
  const bool has_spacing = step[1] > 0 && step[2] > 0 && step[3] > 0;
  const VoxelFrame sform = from_ras({header.srow_x, header.srow_y, header.srow_z}, mm);
  if (header.qform_code <= 0 || !has_spacing) {
    if (header.sform_code > 0) return sform;
    if (!has_spacing) return std::nullopt;
    warnings.push_back(fmt::format("{} has neither a qform nor an sform; its axes are taken as LPS, from the origin.",
                                   file.filename().string()));
    return VoxelFrame{{{mm * step[1], 0, 0}, {0, mm * step[2], 0}, {0, 0, mm * step[3]}, {0, 0, 0}}};
  }
  const mat44 matrix = nifti_quatern_to_mat44(header.quatern_b, header.quatern_c, header.quatern_d, header.qoffset_x,
                                              header.qoffset_y, header.qoffset_z, step[1], step[2], step[3], step[0]);
  const VoxelFrame qform = from_ras({matrix.m[0], matrix.m[1], matrix.m[2]}, mm);
  if (header.sform_code <= 0) return qform;
  constexpr double kRoundingMm = 0.2;
  if (const double apart = disagreement_mm(qform, sform, size); !(apart <= kRoundingMm)) {
    warnings.push_back(fmt::format("The qform and the sform of {} disagree by up to {:.1f} mm; the sform is used.",
                                   file.filename().string(), apart));
  }
  return sform;
}

/// Returns whether the file's byte order is not ours.
bool read_header(const Path& file, gzFile stream, nifti_1_header& header) {
  constexpr int kSize = sizeof header;
  if (gzread(stream, &header, kSize) != kSize) refuse(file, "the file is cut short or damaged within its NIfTI header");
  const bool swapped = header.sizeof_hdr != kSize;
  if (swapped) swap_nifti_header(&header, 1);
  if (header.sizeof_hdr != kSize || std::memcmp(header.magic, "n+1", 4) != 0) {
    refuse(file, "not a single-file NIfTI-1 image, or its header is damaged");
  }
  if (header.dim[0] < 1 || header.dim[0] > 7 || !(header.vox_offset >= 0 && header.vox_offset < 1e9F)) {
    refuse(file, "the NIfTI header is damaged");
  }
  for (int axis = 4; axis <= header.dim[0]; ++axis) {
    if (header.dim[axis] > 1) refuse(file, "it has {} dimensions; save one 3D volume of it", header.dim[0]);
  }
  return swapped;
}

}  // namespace

Stack read_nifti(const Path& file, Warnings& warnings) {
  require_file(file);
  const GzFile stream(gzopen(file.c_str(), "rb"), &gzclose);
  if (!stream) refuse(file, "cannot open the file");
  gzbuffer(stream.get(), 1U << 18U);
  nifti_1_header header{};
  const bool swapped = read_header(file, stream.get(), header);

  Stack stack;
  for (int axis = 0; axis < std::min<int>(3, header.dim[0]); ++axis)
    stack.size[axis] = std::max<int>(0, header.dim[axis + 1]);
  const std::size_t count = checked_count(file, stack.size[0], stack.size[1], stack.size[2]);
  const SampleType type = sample_type(file, header.datatype);
  const std::size_t bytes = size_of(type);
  stack.frame = frame_of(file, header, stack.size, warnings);
  const bool scaled = header.scl_slope != 0 && std::isfinite(header.scl_slope + header.scl_inter);

  // Memory is touched only as the data arrives, so a header that lies costs nothing.
  stack.values.reserve(count);
  gzseek(stream.get(), std::max<z_off_t>(352, static_cast<z_off_t>(header.vox_offset)), SEEK_SET);
  constexpr std::size_t kPiece = std::size_t{1} << 18U;
  std::vector<char> piece(kPiece * bytes);
  while (stack.values.size() < count) {
    const std::size_t done = stack.values.size();
    const std::size_t wanted = std::min(kPiece, count - done);
    const std::size_t found = std::max(0, gzread(stream.get(), piece.data(), wanted * bytes));
    if (found != wanted * bytes) refuse_as_cut(file, done * bytes + found, count * bytes);
    if (swapped && bytes > 1) nifti_swap_Nbytes(wanted, static_cast<int>(bytes), piece.data());
    stack.values.resize(done + wanted);
    convert_samples(piece.data(), type, 1, wanted, &stack.values[done]);
    if (!scaled) continue;
    for (float& value : std::span(stack.values).subspan(done)) value = value * header.scl_slope + header.scl_inter;
  }
  gzread(stream.get(), piece.data(), piece.size());  // reaching the end makes zlib compare the checksum
  int status = Z_OK;
  gzerror(stream.get(), &status);
  if (status != Z_OK) refuse(file, "the compressed data is damaged or cut short");
  return stack;
}

void write_nifti(const Path& file, const Stack& stack) {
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
  header.datatype = DT_INT16;
  header.bitpix = 16;
  header.vox_offset = 352;
  header.xyzt_units = NIFTI_UNITS_MM;
  header.sform_code = NIFTI_XFORM_SCANNER_ANAT;
  std::memcpy(header.magic, "n+1", 4);
  std::vector<std::int16_t> samples(2);  // the four bytes that say there is no extension
  for (const float value : stack.values)
    samples.push_back(static_cast<std::int16_t>(std::lround(std::clamp(value, -32768.0F, 32767.0F))));

  AtomicFile output(file);
  GzFile stream(gzdopen(dup(output.descriptor()), "wb"), &gzclose);
  if (!stream || gzfwrite(&header, sizeof header, 1, stream.get()) != 1 ||
      gzfwrite(samples.data(), 2, samples.size(), stream.get()) != samples.size() ||
      gzclose(stream.release()) != Z_OK) {
    throw WriteError(file, errno);
  }
  output.commit();
}

}  // namespace rayfit

#include "core/io/pixels/itk_reader.h"

// Debian's ITK refuses every compiler but g++, and so clang-tidy and libFuzzer. This makes it take clang for g++.
#ifdef __clang__
#pragma push_macro("__clang__")
#undef __clang__
#pragma push_macro("__GNUC__")
#undef __GNUC__
#define __GNUC__ 12
#include <itk_compiler_detection.h>
#pragma pop_macro("__GNUC__")
#pragma pop_macro("__clang__")
#endif

#include <itkMetaImageIO.h>
#include <itkNrrdImageIO.h>

#include <cstring>
#include <map>
#include <memory>
#include <mutex>

#include "core/io/pixels/text_header.h"
#include "core/io/text.h"
#include "core/platform/plain_locale.h"

namespace rayfit {
namespace {

itk::ImageIOBase::Pointer make_io(ItkFormat format) {
  if (format == ItkFormat::nrrd) return itk::NrrdImageIO::New().GetPointer();
  return itk::MetaImageIO::New().GetPointer();
}

SampleType sample_type(const Path& file, itk::IOComponentEnum component) {
  using Itk = itk::IOComponentEnum;
  static const std::map<Itk, SampleType> types{
      {Itk::UCHAR, SampleType::u8},   {Itk::CHAR, SampleType::i8},       {Itk::USHORT, SampleType::u16},
      {Itk::SHORT, SampleType::i16},  {Itk::UINT, SampleType::u32},      {Itk::INT, SampleType::i32},
      {Itk::ULONG, SampleType::u64},  {Itk::LONG, SampleType::i64},      {Itk::FLOAT, SampleType::f32},
      {Itk::DOUBLE, SampleType::f64}, {Itk::ULONGLONG, SampleType::u64}, {Itk::LONGLONG, SampleType::i64}};
  const auto found = types.find(component);
  if (found == types.end()) refuse(file, "the header is damaged, or its pixel type is not supported");
  return found->second;
}

VoxelFrame frame_of(const itk::ImageIOBase& io) {
  VoxelFrame frame{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 0}}};
  const unsigned axes = std::min(3U, io.GetNumberOfDimensions());
  for (unsigned axis = 0; axis < axes; ++axis) {
    for (unsigned k = 0; k < axes; ++k) frame[axis][k] = io.GetDirection(axis)[k] * io.GetSpacing(axis);
    frame[3][axis] = io.GetOrigin(axis);
  }
  return frame;
}

Stack read_or_throw(const Path& file, ItkFormat format, const StackRequest& request, Warnings& warnings) {
  const TextHeader header(file);
  static_cast<void>(header.data_file());  // it refuses what ITK must not be given
  const itk::ImageIOBase::Pointer io = make_io(format);
  io->SetFileName(file.string());
  io->ReadImageInformation();

  std::array<std::size_t, 3> size{1, 1, 1};
  itk::ImageIORegion region(io->GetNumberOfDimensions());
  for (unsigned axis = 0; axis < io->GetNumberOfDimensions(); ++axis) {
    if (axis < 3) size[axis] = io->GetDimensions(axis);
    if (axis >= 3 && io->GetDimensions(axis) != 1) refuse(file, "it has more than 3 dimensions; save one volume of it");
    region.SetSize(axis, io->GetDimensions(axis));
  }
  if (io->GetNumberOfDimensions() < 2) refuse(file, "the header is damaged, or this is no image");
  const std::size_t count = checked_count(file, size[0], size[1], size[2]);
  const SampleType type = sample_type(file, io->GetComponentType());
  const unsigned channels = io->GetNumberOfComponents();
  constexpr unsigned kMostLayers = 256;
  if (channels < 1 || (request.layer ? channels > kMostLayers : channels > 4 || (channels > 1 && size[2] > 1)))
    refuse(file, "it has {} values a voxel, and one is needed", channels);
  const std::size_t bytes = count * channels * size_of(type);
  const std::optional<RawPlanes> raw = header.locate(bytes, type);
  Stack stack{.size = {static_cast<int>(size[0]), static_cast<int>(size[1]), static_cast<int>(size[2])},
              .frame = header.frame(frame_of(*io), warnings),
              .unread = request.may_leave_unread && channels == 1 ? raw : std::nullopt,
              .layers = request.layer ? static_cast<int>(channels) : 1};
  if (stack.unread) return stack;

  const auto samples = std::make_unique_for_overwrite<char[]>(bytes);
  io->SetIORegion(region);
  io->Read(samples.get());
  for (std::size_t i = 0, each = size_of(type); stack.layers > 1 && i < count; ++i)
    std::memmove(&samples[i * each], &samples[(i * channels + request.layer.value_or(0)) * each], each);
  stack.values.resize(count);
  convert_samples(samples.get(), type, static_cast<int>(channels) / stack.layers, count, stack.values.data());
  header.rescale().apply(stack.values);
  return stack;
}

}  // namespace

Stack read_with_itk(const Path& file, ItkFormat format, const StackRequest& request, Warnings& warnings) {
  static std::once_flag quiet;
  std::call_once(quiet, [] { itk::Object::GlobalWarningDisplayOff(); });
  // The MetaImage and NRRD libraries keep state in globals.
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  const platform::PlainLocale locale;  // under a decimal comma, ITK reads an NRRD spacing of 1.5 as 1
  try {
    return read_or_throw(file, format, request, warnings);
  } catch (const itk::ExceptionObject& error) {
    const std::vector<std::string_view> lines = lines_of(error.GetDescription());
    std::string_view detail = lines.empty() ? "" : lines.back();
    if (const std::size_t prefix = detail.find("): "); prefix != std::string_view::npos)
      detail.remove_prefix(prefix + 3);
    refuse(file, "the file is cut short or damaged ({})", detail);
  }
}

}  // namespace rayfit

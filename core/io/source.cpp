#include "core/io/source.h"

#include <algorithm>

#include "core/io/pixels/format.h"
#include "core/io/pixels/text_header.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

/// A damaged frame or slice counts by its name: it must keep its place, or be refused.
bool is_listed(const Path& file, Listing listing) {
  static const std::vector<std::string> images{".png", ".tif", ".tiff", ".jpg", ".jpeg",
                                               ".mha", ".mhd", ".nrrd", ".nii", ".nii.gz"};
  const std::string extension = extension_of(file);
  if (listing == Listing::everything || listing == Listing::masks || extension == ".dcm" || extension == ".ima")
    return true;
  if (listing == Listing::frames && std::ranges::count(images, extension) > 0) return true;
  const PixelFormat format = is_empty(file) ? PixelFormat::unknown : pixel_format_of(file);
  return listing == Listing::frames ? format != PixelFormat::unknown && format != PixelFormat::video
                                    : format == PixelFormat::dicom;
}

}  // namespace

Stack Array::slices(std::size_t first, std::size_t count) const {
  const std::size_t plane = size[0] * size[1];
  Stack stack{{static_cast<int>(size[0]), static_cast<int>(size[1]), static_cast<int>(count)},
              std::vector<float>(plane * count),
              frame};
  convert_samples(static_cast<const char*>(samples) + first * plane * size_of(type), type, 1, plane * count,
                  stack.values.data());
  return stack;
}

Source::Source(const std::string& name, Array array)
    : path_(std::string(kArrayPrefix) + name), array_(std::make_shared<Array>(std::move(array))) {
  const auto [width, height, depth] = array_->size;
  if (width == 0 || height == 0 || depth == 0) refuse(path_, "the array is empty");
  const std::size_t bytes = checked_count(path_, width, height, depth) * size_of(array_->type);
  std::string layout = fmt::format("{} {} {} {}", static_cast<int>(array_->type), width, height, depth);
  for (const auto& step : array_->frame.value_or(VoxelFrame{})) layout += fmt::format(" {}", fmt::join(step, " "));
  array_hash_ = hash_bytes(layout + hash_bytes({static_cast<const char*>(array_->samples), bytes}));
}

Source Source::named_in(const Path& folder, std::string name) {
  std::error_code ignored;
  if (const std::string bytes = bytes_of_name(name); bytes != name && !exists(folder / name, ignored)) name = bytes;
  if (name.find('\\') != std::string::npos && !exists(folder / name, ignored)) std::ranges::replace(name, '\\', '/');
  Source source{Path(name)};
  source.path_ = folder / name;
  return source;
}

Source Source::listed_for(Listing listing) const {
  Source source = *this;
  source.listing_ = listing;
  return source;
}

std::string Source::name_in(const Path& folder) const {
  if (array_ || is_absolute_) return name_as_text(path_.string());
  // Only the folder is resolved: a link's own name, and so its extension, must stay.
  const Path whole = absolute(path_);
  return name_as_text((weakly_canonical(whole.parent_path()) / whole.filename())
                          .lexically_proximate(weakly_canonical(absolute(folder / ".")))
                          .string());
}

bool Source::is_folder() const {
  std::error_code error;
  return !array_ && is_directory(path_, error);
}

std::vector<Path> Source::files() const {
  if (array_) return {};
  if (is_folder()) {
    std::vector<Path> files = list_files(path_, listing_ != Listing::frames);
    std::erase_if(files, [&](const Path& file) { return !is_listed(file, listing_); });
    return files;
  }
  const std::string extension = extension_of(path_);
  if (extension != ".mhd" && extension != ".nhdr") return {path_};
  return {path_, TextHeader(path_).data_file()};
}

std::string Source::hash() const {
  if (array_) return array_hash_;
  const std::vector<Path> all = files();
  if (listing_ != Listing::masks) return hash_files(all);
  std::string hashes = hash_each(all);
  for (const Path& file : all) hashes += '/' + file.filename().string();
  return hash_bytes(hashes);
}

std::string Source::stamp() const {
  std::string stamp = array_hash_;
  for (const Path& file : files()) {
    std::error_code ignored;
    stamp += fmt::format("{} {} {}\n", weakly_canonical(file, ignored).string(), file_size(file, ignored),
                         last_write_time(file, ignored).time_since_epoch().count());
  }
  return hash_bytes(stamp);
}

}  // namespace rayfit

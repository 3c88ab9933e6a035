#pragma once

#include <memory>

#include "core/io/pixels/stack.h"

namespace rayfit {

/// Grey values in a program's memory, x fastest and with no gaps.
struct Array {
  const void* samples = nullptr;
  SampleType type = SampleType::f32;
  std::array<std::size_t, 3> size{1, 1, 1};
  std::optional<VoxelFrame> frame;
  std::shared_ptr<const void> owner;  ///< keeps the samples alive; null if the program sees to that

  /// `count` slices from `first` on.
  [[nodiscard]] Stack slices(std::size_t first, std::size_t count) const;
};

/// Which of a folder's files are read.
enum class Listing {
  slices,      ///< DICOM files, however deep
  frames,      ///< images in the folder itself
  everything,  ///< all files, however deep
  masks,       ///< the same, and their names count as content
};

/// Where an input comes from: a file, a folder or an array.
class Source {
 public:
  static constexpr std::string_view kArrayPrefix = "array:";

  Source() = default;
  /// A relative path starts at the working folder.
  Source(Path path) : path_(std::move(path)), is_absolute_(path_.is_absolute()) {}
  /// Throws InputError if the size is beyond the limits.
  Source(const std::string& name, Array array);
  /// As a file in `folder` names it. Backslashes count as slashes if no such name exists.
  static Source named_in(const Path& folder, std::string name);

  /// The same, with its folder listed in this way rather than for slices.
  [[nodiscard]] Source listed_for(Listing listing) const;

  /// As a file in `folder` must name it. What was given as absolute stays so.
  [[nodiscard]] std::string name_in(const Path& folder) const;
  /// Of an array, a name for messages.
  [[nodiscard]] const Path& path() const { return path_; }
  /// Null for a file or folder.
  [[nodiscard]] const Array* array() const { return array_.get(); }
  [[nodiscard]] bool is_folder() const;

  /// The files that are read: a folder's in their order, or a header's and its data.
  [[nodiscard]] std::vector<Path> files() const;
  /// Of all its content.
  [[nodiscard]] std::string hash() const;
  /// Quick to find, and changes when the content does.
  [[nodiscard]] std::string stamp() const;

 private:
  Path path_;
  bool is_absolute_ = false;
  Listing listing_ = Listing::slices;
  std::shared_ptr<const Array> array_;
  std::string array_hash_;
};

}  // namespace rayfit

#include "core/io/files.h"

#include <xxhash.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <fstream>
#include <memory>

#include "core/base/parallel.h"
#include "core/io/limits.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

std::string hexadecimal(const XXH128_hash_t& hash) { return fmt::format("{:016x}{:016x}", hash.high64, hash.low64); }

std::ifstream open_file(const Path& file) {
  require_file(file);
  std::ifstream stream(file, std::ios::binary);
  if (!stream) refuse(Code::unreadable_file, file, "cannot open the file: {}", std::generic_category().message(errno));
  return stream;
}

/// Takes the leading digits off `text`, and returns them without leading zeros.
std::string_view take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.size(), digits.find_first_not_of('0')));
}

bool was_set_aside(const Path& file) {
  const std::string number = file.stem().extension().string();
  return file.extension() == ".bak" && number.size() > 1 &&
         number.find_first_not_of("0123456789", 1) == std::string::npos;
}

}  // namespace

std::size_t require_file(const Path& file) {
  std::error_code error;
  const auto status = std::filesystem::status(file, error);
  if (status.type() == std::filesystem::file_type::not_found) refuse(Code::missing_file, file, "no such file");
  if (error) refuse(Code::unreadable_file, file, "cannot open the file: {}", error.message());
  if (!is_regular_file(status)) refuse(file, "expected a file, but this is a folder or a device");
  const std::size_t size = std::filesystem::file_size(file);
  if (size == 0) refuse(file, "the file is empty");
  return size;
}

std::string read_head(const Path& file, std::size_t count) {
  std::ifstream stream = open_file(file);
  std::string bytes(std::min<std::size_t>(count, std::filesystem::file_size(file)), '\0');
  if (!stream.read(bytes.data(), static_cast<std::streamsize>(bytes.size())))
    refuse(Code::unreadable_file, file, "cannot read the file");
  return bytes;
}

bool head_contains(const Path& file, std::string_view words) {
  std::error_code error;
  return is_regular_file(file, error) && !is_empty(file, error) &&
         read_head(file, 4096).find(words) != std::string::npos;
}

std::string extension_of(const Path& file) {
  const std::string last = lower_case(file.extension().string());
  return last == ".gz" ? lower_case(file.stem().extension().string()) + last : last;
}

bool natural_less(std::string_view a, std::string_view b) {
  const bool plain_less = a < b;
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const std::string_view first = take_number(a);
      const std::string_view second = take_number(b);
      if (first != second) return first.size() != second.size() ? first.size() < second.size() : first < second;
      continue;
    }
    const int first = std::tolower(static_cast<unsigned char>(a[0]));
    const int second = std::tolower(static_cast<unsigned char>(b[0]));
    if (first != second) return first < second;
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  return a.empty() && b.empty() ? plain_less : a.empty();
}

std::vector<Path> list_files(const Path& folder, bool recursive) {
  std::vector<Path> files;
  Path entered = folder;
  try {
    for (auto entry = std::filesystem::recursive_directory_iterator(folder); entry != end(entry); ++entry) {
      // Disks keep these at their top, closed to their users.
      const std::string name = entry->path().filename().string();
      const bool hidden = name.starts_with('.') || name == "lost+found" || name == "System Volume Information" ||
                          name == "$RECYCLE.BIN";
      entered = entry->path();
      if (hidden || !recursive) entry.disable_recursion_pending();
      if (!hidden && !was_set_aside(entry->path()) && entry->is_regular_file()) files.push_back(entry->path());
      if (files.size() > limits::kFilesInFolder)
        refuse(folder, "the folder holds more than {} files", limits::kFilesInFolder);
    }
  } catch (const std::filesystem::filesystem_error& error) {
    refuse(Code::unreadable_file, entered, "cannot open the folder: {}", error.code().message());
  }
  std::ranges::sort(files, [](const Path& a, const Path& b) { return natural_less(a.native(), b.native()); });
  return files;
}

std::string hash_bytes(std::string_view bytes) { return hexadecimal(XXH3_128bits(bytes.data(), bytes.size())); }

std::string hash_files(const std::vector<Path>& files) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), &XXH3_freeState);
  XXH3_128bits_reset(state.get());
  std::vector<char> block(std::size_t{1} << 16U);
  for (const Path& file : files) {
    if (files.size() > 1 && std::filesystem::is_empty(file)) continue;
    std::ifstream stream = open_file(file);
    while (stream.read(block.data(), static_cast<std::streamsize>(block.size())).gcount() > 0) {
      XXH3_128bits_update(state.get(), block.data(), stream.gcount());
    }
  }
  return hexadecimal(XXH3_128bits_digest(state.get()));
}

std::string hash_each(const std::vector<Path>& files) {
  std::vector<std::string> hashes(files.size());
  parallel_for(static_cast<int>(files.size()), 1, [&](int i) {
    std::error_code missing;
    hashes[i] = std::filesystem::file_size(files[i], missing) == 0 || missing ? "" : hash_files({files[i]});
  });
  return fmt::format("{}", fmt::join(hashes, ","));
}

}  // namespace rayfit

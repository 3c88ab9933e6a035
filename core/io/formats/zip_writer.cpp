#include "core/io/formats/zip_writer.h"

#include <minizip/zip.h>

#include <cerrno>

namespace rayfit {

ZipWriter::ZipWriter(Outputs& outputs, const Path& file)
    : path_(file),
      file_(outputs, file),
      archive_(zipOpen64(file_.draft().c_str(), APPEND_STATUS_CREATE), [](void* open) { zipClose(open, nullptr); }) {
  if (!archive_) throw WriteError(path_, errno);
}

void ZipWriter::check(int status) const {
  if (status != ZIP_OK) throw WriteError(path_, errno);
}

void ZipWriter::add(const std::string& name, std::initializer_list<std::string_view> parts) {
  constexpr std::size_t kPiece = std::size_t{1} << 30U;  // minizip counts in 32 bits
  // The format's first day, so that the same content gives the same bytes.
  const zip_fileinfo member{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  check(zipOpenNewFileInZip64(archive_.get(), name.c_str(), &member, nullptr, 0, nullptr, 0, nullptr, Z_DEFLATED,
                              Z_BEST_SPEED, 1));
  for (const std::string_view part : parts) {
    for (std::size_t done = 0; done < part.size(); done += kPiece)
      check(zipWriteInFileInZip(archive_.get(), part.data() + done, std::min(kPiece, part.size() - done)));
  }
  check(zipCloseFileInZip(archive_.get()));
}

void ZipWriter::finish() {
  check(zipClose(archive_.release(), nullptr));
  file_.finish();
}

}  // namespace rayfit

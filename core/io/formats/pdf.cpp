#include "core/io/formats/pdf.h"

#include <system_error>

#include "core/platform/process.h"

namespace rayfit {
namespace {

void run_weasyprint(const Path& file, std::vector<std::string> arguments, std::string_view input) {
  arguments.insert(arguments.begin(), "weasyprint");
  try {
    if (const int status = platform::run_program(arguments, input); status != 0)
      refuse(Code::no_pdf_writer, file, "WeasyPrint, which writes PDFs, ended with the status {}", status);
  } catch (const std::system_error& error) {
    refuse(Code::no_pdf_writer, file, "a PDF is written by the program weasyprint, which cannot be run: {}",
           error.code().message());
  }
}

}  // namespace

void require_page_writer(const Path& file) {
  if (extension_of(file) == ".pdf") run_weasyprint(file, {"--version"}, "");
}

void write_page(Outputs& outputs, const Path& file, std::string_view html) {
  if (extension_of(file) != ".pdf") return outputs.write(file, html);
  OutputFile pdf(outputs, file);
  run_weasyprint(file, {"--quiet", "--encoding", "utf-8", "-", absolute(pdf.draft()).string()}, html);
  pdf.finish();
}

}  // namespace rayfit

#include "core/io/dicom/dicom_file.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcrledrg.h>
#include <dcmtk/dcmdata/dcsequen.h>
#include <dcmtk/dcmdata/dcspchrs.h>
#include <dcmtk/dcmdata/dcstack.h>
#include <dcmtk/dcmdata/dcvrda.h>
#include <dcmtk/dcmdata/dcvrtm.h>
#include <dcmtk/dcmjpeg/djdecode.h>
#include <dcmtk/dcmjpls/djdecode.h>
#include <dcmtk/oflog/oflog.h>

#include <dcmtk/dcmdata/dcistrmf.h>
#include <chrono>
#include <cmath>
#include <mutex>

#include "core/io/dicom/tags.h"
#include "core/io/limits.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

constexpr Tag kPatientName{0x0010, 0x0010, "Patient's Name"};
constexpr Tag kPatientId{0x0010, 0x0020, "Patient ID"};

void set_up_dcmtk() {
  static std::once_flag once;
  std::call_once(once, [] {
    OFLog::getLogger("dcmtk").setLogLevel(OFLogger::OFF_LOG_LEVEL);
    dcmEnableUnknownVRConversion.set(OFTrue);
    dcmStopParsingAfterElement.set(DCM_PixelData);  // only padding and signatures can follow
    DJDecoderRegistration::registerCodecs();
    DJLSDecoderRegistration::registerCodecs();
    DcmRLEDecoderRegistration::registerCodecs();
  });
}

/// DCMTK reads nested sequences by recursion and sets no limit, so this fails before the stack does.
class ShallowStream final : public DcmInputFileStream {
 public:
  using DcmInputFileStream::DcmInputFileStream;

  [[nodiscard]] OFCondition status() const override {
    constexpr std::ptrdiff_t kMostBytes = 256 << 10;
    const bool is_deep = std::abs(top_ - static_cast<const char*>(__builtin_frame_address(0))) > kMostBytes;
    return is_deep ? OFCondition(0, 1, OF_error, "its sequences are nested too deeply") : DcmInputFileStream::status();
  }

 private:
  const char* top_ = static_cast<const char*>(__builtin_frame_address(0));
};

std::string text_in(DcmItem& item, const Tag& tag, bool deep) {
  OFString value;
  item.findAndGetOFStringArray(DcmTagKey(tag.group, tag.element), value, deep);
  return std::string(trim({value.c_str(), value.size()}));
}

std::vector<std::string> parts_of_name(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return c == '^' || c == '=' || c == ',' || c == ' ' || c == '-'; }, '\n');
  const std::vector<std::string_view> parts = lines_of(name);
  return {parts.begin(), parts.end()};
}

std::vector<DcmItem*> items_in(DcmItem& owner, const DcmTagKey& key) {
  std::vector<DcmItem*> items;
  DcmSequenceOfItems* sequence = nullptr;
  if (owner.findAndGetSequence(key, sequence).bad()) return items;
  for (DcmObject* item = nullptr; (item = sequence->nextInContainer(item)) != nullptr;)
    items.push_back(static_cast<DcmItem*>(item));
  return items;
}

}  // namespace

std::string DicomItem::text(const Tag& tag) const {
  // DCMTK would tidy a long list of numbers one by one, in quadratic time.
  const char* stored = nullptr;
  if (item_->findAndGetString(DcmTagKey(tag.group, tag.element), stored).bad()) return text_in(*item_, tag, false);
  return std::string(trim(stored == nullptr ? "" : stored));
}

std::vector<DicomItem> DicomItem::items(const Tag& sequence) const {
  std::vector<DicomItem> items;
  for (DcmItem* item : items_in(*item_, DcmTagKey(sequence.group, sequence.element))) items.emplace_back(*item);
  return items;
}

DicomFile::DicomFile(Path file) : path_(std::move(file)), file_(std::make_unique<DcmFileFormat>()) {
  read_head(path_, 1);  // DCMTK does not tell a file that may not be read from a damaged one
  set_up_dcmtk();
  ShallowStream stream(path_.c_str());
  file_->transferInit();
  const OFCondition status = stream.good() ? file_->read(stream) : stream.status();
  file_->transferEnd();
  if (status.bad()) refuse(path_, "the DICOM file is cut short or damaged ({})", status.text());
  frame_groups_ = items_in(dataset(), DCM_PerFrameFunctionalGroupsSequence);
  int place = 0;
  for (DcmItem* exposure : items_in(dataset(), DCM_ExposureSequence)) {
    Sint32 number = frames() > 1 ? ++place : 1;
    if (Sint32 stated = 0; frames() > 1 && exposure->findAndGetSint32(DCM_ReferencedFrameNumber, stated).good())
      number = std::max(stated, 0);
    exposures_.emplace(number - 1, exposure);
  }
}

DicomFile::DicomFile(DicomFile&&) noexcept = default;
DicomFile& DicomFile::operator=(DicomFile&&) noexcept = default;
DicomFile::~DicomFile() = default;

DcmItem& DicomFile::dataset() const { return *file_->getDataset(); }

std::string DicomFile::text(const Tag& tag, int frame) const {
  std::vector<DcmItem*> owners;
  if (frame < std::ssize(frame_groups_)) owners.push_back(frame_groups_[frame]);
  for (auto [exposure, end] = exposures_.equal_range(frame); exposure != end; ++exposure)
    owners.push_back(exposure->second);
  std::ranges::copy(items_in(dataset(), DCM_SharedFunctionalGroupsSequence), std::back_inserter(owners));
  for (DcmItem* groups : owners) {
    if (std::string value = text_in(*groups, tag, true); !value.empty()) return value;
  }
  return text_in(dataset(), tag, false);
}

std::vector<double> DicomFile::numbers(const Tag& tag, int frame) const {
  const std::string value = text(tag, frame);
  std::vector<double> numbers = parse_dicom_numbers(value);
  if (numbers.empty() && value.find_first_not_of("\\ ") != std::string::npos) {
    refuse(path_, "{} is damaged: it should hold numbers", tag.label());
  }
  return numbers;
}

std::optional<double> DicomFile::number(const Tag& tag, int frame) const {
  const std::vector<double> values = numbers(tag, frame);
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

std::vector<std::string> DicomFile::all_texts(const Tag& tag, const std::optional<Tag>& within) const {
  std::vector<std::string> texts;
  DcmStack found;
  for (DcmItem* owner :
       within ? items_in(dataset(), DcmTagKey(within->group, within->element)) : std::vector{&dataset()})
    owner->findAndGetElements(DcmTagKey(tag.group, tag.element), found);
  while (!found.empty()) {
    OFString value;
    if (auto* element = dynamic_cast<DcmElement*>(found.pop())) element->getOFStringArray(value);
    if (!value.empty()) texts.emplace_back(trim({value.c_str(), value.size()}));
  }
  return texts;
}

std::vector<double> DicomFile::by_exposure(const Tag& tag, int frame) const {
  std::vector<double> values;
  for (auto [exposure, end] = exposures_.equal_range(frame); exposure != end; ++exposure)
    std::ranges::copy(parse_dicom_numbers(text_in(*exposure->second, tag, false)), std::back_inserter(values));
  return values;
}

std::string DicomFile::in_utf8(const std::string& text) const {
  DcmSpecificCharacterSet converter;
  OFString converted;
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c < 127; })) return text;
  // DCMTK lacks the Japanese sets.
  if (text.find("\x1b$") != std::string::npos &&
      text_in(dataset(), {0x0008, 0x0005, "Specific Character Set"}, false).find("IR 87") != std::string::npos)
    return printable(from_encoding(text, "ISO-2022-JP-1"));
  const bool is_known = converter.selectCharacterSet(dataset()).good() &&
                        converter.convertString(text.c_str(), text.size(), converted).good();
  return printable(is_known ? converted.c_str() : text);
}

std::string DicomFile::date_and_time() const {
  const auto first_of = [&](std::initializer_list<Tag> tags) {
    const auto* found = std::ranges::find_if(tags, [&](const Tag& tag) { return text(tag).size() >= 6; });
    return found == tags.end() ? "" : text(*found);
  };
  const std::string day = first_of({tag::kAcquisitionDate, tag::kContentDate, tag::kPlanDate, tag::kSeriesDate,
                                    tag::kInstanceDate, tag::kStudyDate});
  const std::string time = first_of({tag::kAcquisitionTime, tag::kContentTime});
  if (day.size() != 8) return "";
  return printable(fmt::format("{:.4}-{:.2}-{}", day, day.substr(4), day.substr(6)) +
                   (time.empty() ? "" : fmt::format(" {:.2}:{:.2}:{:.2}", time, time.substr(2), time.substr(4))));
}

std::optional<double> DicomFile::seconds_of_exposure() const {
  for (const auto& [date_tag, time_tag] :
       {std::pair(tag::kAcquisitionDate, tag::kAcquisitionTime), std::pair(tag::kContentDate, tag::kContentTime)}) {
    OFTime time;
    if (DcmTime::getOFTimeFromString(text(time_tag).c_str(), time).bad()) continue;
    OFDate date;
    if (DcmDate::getOFDateFromString(text(date_tag).c_str(), date).bad()) return time.getTimeInSeconds();
    const std::chrono::sys_days day = std::chrono::year(static_cast<int>(date.getYear())) /
                                      static_cast<int>(date.getMonth()) / static_cast<int>(date.getDay());
    return std::chrono::duration<double>(day.time_since_epoch()).count() + time.getTimeInSeconds();
  }
  return std::nullopt;
}

std::string DicomFile::identity() const {
  std::string name = in_utf8(text_in(dataset(), kPatientName, false));
  std::ranges::replace(name, '^', ' ');
  return fmt::format("{}, ID {}", trim(name), in_utf8(text_in(dataset(), kPatientId, false)));
}

std::vector<std::string> DicomFile::identifiers() const {
  std::vector<std::string> words = parts_of_name(in_utf8(text_in(dataset(), kPatientName, false)));
  for (const Tag& tag :
       {kPatientId, Tag{0x0010, 0x1000, "Other Patient IDs"}, Tag{0x0008, 0x0050, "Accession Number"}}) {
    const std::string all = in_utf8(text_in(dataset(), tag, false));
    for (const std::string_view id : split(all, '\\')) {
      words.emplace_back(id);
      // Staff leave the zeros out.
      if (const std::size_t first = id.find_first_not_of('0'); first < id.size() && id.size() - first >= 4)
        words.emplace_back(id.substr(first));
    }
  }
  std::erase(words, "");
  return words;
}

PatientKey DicomFile::patient() const {
  const std::string id = text_in(dataset(), kPatientId, false);
  std::vector<std::string> name = parts_of_name(folded_case(in_utf8(text_in(dataset(), kPatientName, false))));
  name.resize(std::min<std::size_t>(name.size(), 2));
  std::ranges::sort(name);
  return {id.empty() ? "" : hash_bytes(id), name.empty() ? "" : hash_bytes(fmt::format("{}", fmt::join(name, " ")))};
}

bool DicomFile::has_pixels() const { return dataset().tagExistsWithValue(DCM_PixelData); }

int DicomFile::columns() const { return static_cast<int>(std::clamp(number(tag::kColumns).value_or(0), 0.0, 65535.0)); }
int DicomFile::rows() const { return static_cast<int>(std::clamp(number(tag::kRows).value_or(0), 0.0, 65535.0)); }

int DicomFile::frames() const {
  const double frames = number(tag::kFrames).value_or(1);
  if (frames < 0 || frames > limits::kFrames)
    refuse(path_, "{} is {}, which exceeds the limits", tag::kFrames.label(), frames);
  return std::max(1, static_cast<int>(frames));
}

std::vector<double> parse_dicom_numbers(std::string_view text) {
  std::vector<double> numbers;
  for (const std::string_view part : split(text, '\\')) {
    const std::optional<double> number = parse_number(part);
    if (!number || !std::isfinite(*number)) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace rayfit

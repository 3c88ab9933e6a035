#include "core/io/dicom/spatial_registration.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcostrmb.h>
#include <dcmtk/dcmdata/dcuid.h>
#include <dcmtk/dcmdata/dcvrda.h>
#include <dcmtk/dcmdata/dcvrtm.h>
#include <dcmtk/ofstd/ofuuid.h>

#include <map>
#include <random>

#include "core/base/version.h"
#include "core/io/dicom/tags.h"
#include "core/io/output.h"

namespace rayfit {
namespace {

/// From a random UUID, so it needs no registered root and tells nothing of this machine.
std::string new_uid() {
  OFUUID::BinaryRepresentation bytes{};
  std::random_device entropy;
  for (Uint8& byte : bytes.value) byte = static_cast<Uint8>(entropy());
  bytes.value[6] = (bytes.value[6] & 0x0FU) | 0x40U;
  bytes.value[8] = (bytes.value[8] & 0x3FU) | 0x80U;
  OFString uid;
  return OFUUID(bytes).toString(uid, OFUUID::ER_RepresentationOID).c_str();
}

void put(DcmItem& item, const DcmTagKey& key, const std::string& value) { item.putAndInsertString(key, value.c_str()); }

DcmItem& add_item(DcmItem& owner, const DcmTagKey& sequence) {
  constexpr int kAppend = -2;
  DcmItem* item = nullptr;
  if (owner.findOrCreateSequenceItem(sequence, item, kAppend).bad()) throw std::bad_alloc();
  return *item;
}

void copy_patient_and_study(DcmItem& ct, DcmItem& to) {
  for (const DcmTagKey& key :
       {DCM_PatientName, DCM_PatientID, DCM_PatientBirthDate, DCM_PatientSex, DCM_StudyInstanceUID, DCM_StudyDate,
        DCM_StudyTime, DCM_ReferringPhysicianName, DCM_StudyID, DCM_AccessionNumber, DCM_FrameOfReferenceUID,
        DCM_PositionReferenceIndicator}) {
    if (ct.findAndInsertCopyOfElement(key, &to).bad()) to.insertEmptyElement(key);
  }
  for (const DcmTagKey& key : {DCM_SpecificCharacterSet, DCM_IssuerOfPatientID, DCM_BodyPartExamined})
    ct.findAndInsertCopyOfElement(key, &to);
  if (ct.findAndInsertCopyOfElement(DCM_Laterality, &to).bad() && !ct.tagExistsWithValue(DCM_BodyPartExamined))
    to.insertEmptyElement(DCM_Laterality);
}

void describe(DcmItem& data, const SpatialRegistration& registration) {
  OFString date;
  OFString time;
  DcmDate::getCurrentDate(date);
  DcmTime::getCurrentTime(time);
  const char* description = registration.is_by_hand   ? "rayfit 2D/3D match, BY HAND: not checked"
                            : registration.is_trusted ? "rayfit 2D/3D match, trusted"
                                                      : "rayfit 2D/3D match, DOUBTFUL: do not apply";
  const char* label = registration.is_by_hand ? "BY_HAND" : registration.is_trusted ? "TRUSTED" : "DOUBTFUL";
  for (const auto& [key, value] :
       std::initializer_list<std::pair<DcmTagKey, std::string>>{{DCM_SOPClassUID, UID_SpatialRegistrationStorage},
                                                                {DCM_SOPInstanceUID, new_uid()},
                                                                {DCM_Modality, "REG"},
                                                                {DCM_SeriesInstanceUID, new_uid()},
                                                                {DCM_SeriesNumber, "1"},
                                                                {DCM_SeriesDescription, description},
                                                                {DCM_Manufacturer, "rayfit"},
                                                                {DCM_SoftwareVersions, kVersion},
                                                                {DCM_ContentDate, date.c_str()},
                                                                {DCM_ContentTime, time.c_str()},
                                                                {DCM_InstanceNumber, "1"},
                                                                {DCM_ContentLabel, label},
                                                                {DCM_ContentDescription, description},
                                                                {DCM_ContentCreatorName, ""}})
    put(data, key, value);
}

DcmItem& add_frame(DcmItem& data, const std::string& frame, const Rigid& ct_from_frame, const char* code,
                   const char* meaning) {
  DcmItem& item = add_item(data, DCM_RegistrationSequence);
  if (!frame.empty()) put(item, DCM_FrameOfReferenceUID, frame);
  DcmItem& registration = add_item(item, DCM_MatrixRegistrationSequence);
  DcmItem& type = add_item(registration, DCM_RegistrationTypeCodeSequence);
  put(type, DCM_CodeValue, code);
  put(type, DCM_CodingSchemeDesignator, "DCM");
  put(type, DCM_CodeMeaning, meaning);
  DcmItem& matrix = add_item(registration, DCM_MatrixSequence);
  put(matrix, DCM_FrameOfReferenceTransformationMatrixType, "RIGID");
  const Mat4 by_rows = ct_from_frame.matrix().transpose();
  // A decimal string has 16 characters at most.
  put(matrix, DCM_FrameOfReferenceTransformationMatrix,
      fmt::format("{:.9g}", fmt::join(by_rows.data(), by_rows.data() + 16, "\\")));
  return item;
}

/// Names files in the item that is about them, and in the list of all that are named, by study and series.
class References {
 public:
  explicit References(DcmItem& data, const std::string& own_study) : data_(data), studies_{{own_study, &data}} {}

  void add(DcmItem& registration, const DicomFile& file) {
    DcmItem*& study = studies_[file.text(tag::kStudyUid)];
    if (file.text(tag::kStudyUid).empty()) study = &data_;
    if (study == nullptr)
      put(*(study = &add_item(data_, DCM_StudiesContainingOtherReferencedInstancesSequence)), DCM_StudyInstanceUID,
          file.text(tag::kStudyUid));
    DcmItem*& series = series_[{study, file.text(tag::kSeriesUid)}];
    if (series == nullptr)
      put(*(series = &add_item(*study, DCM_ReferencedSeriesSequence)), DCM_SeriesInstanceUID,
          file.text(tag::kSeriesUid));
    for (DcmItem* item :
         {&add_item(registration, DCM_ReferencedImageSequence), &add_item(*series, DCM_ReferencedInstanceSequence)}) {
      put(*item, DCM_ReferencedSOPClassUID, file.text(tag::kSopClass));
      put(*item, DCM_ReferencedSOPInstanceUID, file.text(tag::kSopInstance));
    }
  }

 private:
  DcmItem& data_;
  std::map<std::string, DcmItem*> studies_;
  std::map<std::pair<DcmItem*, std::string>, DcmItem*> series_;
};

std::string bytes_of(DcmFileFormat& file) {
  std::string bytes;
  std::vector<char> buffer(std::size_t{1} << 16U);
  DcmOutputBufferStream stream(buffer.data(), static_cast<offile_off_t>(buffer.size()));
  file.transferInit();
  for (OFCondition status = EC_StreamNotifyClient; status == EC_StreamNotifyClient;) {
    status = file.write(stream, EXS_LittleEndianExplicit, EET_ExplicitLength, nullptr);
    if (status.bad() && status != EC_StreamNotifyClient)
      throw std::runtime_error(fmt::format("cannot encode DICOM: {}", status.text()));
    void* filled = nullptr;
    offile_off_t length = 0;
    stream.flushBuffer(filled, length);
    bytes.append(static_cast<const char*>(filled), length);
  }
  file.transferEnd();
  return bytes;
}

}  // namespace

void write_spatial_registration(Outputs& outputs, const Path& file, const SpatialRegistration& registration) {
  const DicomFile first(registration.ct_files.at(0));
  DcmFileFormat ct;
  if (ct.loadFile(first.path().c_str()).bad()) refuse(first.path(), "cannot read the file");
  DcmFileFormat written;
  DcmItem& data = *written.getDataset();
  copy_patient_and_study(*ct.getDataset(), data);
  describe(data, registration);

  DcmItem& of_ct =
      add_frame(data, first.text(tag::kFrameOfReference), Rigid::Identity(), "125021", "Frame of Reference Identity");
  const bool is_unnamed = registration.source_frame.empty() && registration.images.empty();
  DcmItem& of_images = add_frame(data, is_unnamed ? new_uid() : registration.source_frame, registration.ct_from_source,
                                 registration.is_by_hand ? "125025" : "125024",
                                 registration.is_by_hand ? "Visual Alignment" : "Image Content-based Alignment");
  References references(data, first.text(tag::kStudyUid));
  for (const Path& slice : registration.ct_files) references.add(of_ct, DicomFile(slice));
  for (const Path& image : registration.images) references.add(of_images, DicomFile(image));
  outputs.write(file, bytes_of(written));
}

}  // namespace rayfit

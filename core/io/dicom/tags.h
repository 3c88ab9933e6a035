#pragma once

#include "core/io/dicom/dicom_file.h"

// The tags that rayfit reads. None of them names or identifies a patient.
namespace rayfit::tag {

inline constexpr Tag kImageType{0x0008, 0x0008, "Image Type"};
inline constexpr Tag kSopClass{0x0008, 0x0016, "SOP Class UID"};
inline constexpr Tag kModality{0x0008, 0x0060, "Modality"};
inline constexpr Tag kSeriesDescription{0x0008, 0x103E, "Series Description"};
inline constexpr Tag kSourceToDetector{0x0018, 0x1110, "Distance Source to Detector"};
inline constexpr Tag kSourceToPatient{0x0018, 0x1111, "Distance Source to Patient"};
inline constexpr Tag kImagerPixelSpacing{0x0018, 0x1164, "Imager Pixel Spacing"};
inline constexpr Tag kPositionerMotion{0x0018, 0x1500, "Positioner Motion"};
inline constexpr Tag kPrimaryAngle{0x0018, 0x1510, "Positioner Primary Angle"};
inline constexpr Tag kSecondaryAngle{0x0018, 0x1511, "Positioner Secondary Angle"};
inline constexpr Tag kPrimaryIncrement{0x0018, 0x1520, "Positioner Primary Angle Increment"};
inline constexpr Tag kSecondaryIncrement{0x0018, 0x1521, "Positioner Secondary Angle Increment"};
inline constexpr Tag kDetectorPrimaryAngle{0x0018, 0x1530, "Detector Primary Angle"};
inline constexpr Tag kDetectorSecondaryAngle{0x0018, 0x1531, "Detector Secondary Angle"};
inline constexpr Tag kShutterShape{0x0018, 0x1600, "Shutter Shape"};
inline constexpr Tag kShutterLeft{0x0018, 0x1602, "Shutter Left Vertical Edge"};
inline constexpr Tag kShutterRight{0x0018, 0x1604, "Shutter Right Vertical Edge"};
inline constexpr Tag kShutterUpper{0x0018, 0x1606, "Shutter Upper Horizontal Edge"};
inline constexpr Tag kShutterLower{0x0018, 0x1608, "Shutter Lower Horizontal Edge"};
inline constexpr Tag kShutterCentre{0x0018, 0x1610, "Center of Circular Shutter"};
inline constexpr Tag kShutterRadius{0x0018, 0x1612, "Radius of Circular Shutter"};
inline constexpr Tag kShutterVertices{0x0018, 0x1620, "Vertices of the Polygonal Shutter"};
inline constexpr Tag kPatientPosition{0x0018, 0x5100, "Patient Position"};
inline constexpr Tag kSourceToIsocentre{0x0018, 0x9402, "Distance Source to Isocenter"};
inline constexpr Tag kSeriesUid{0x0020, 0x000E, "Series Instance UID"};
inline constexpr Tag kSeriesNumber{0x0020, 0x0011, "Series Number"};
inline constexpr Tag kAcquisitionNumber{0x0020, 0x0012, "Acquisition Number"};
inline constexpr Tag kPatientOrientation{0x0020, 0x0020, "Patient Orientation"};
inline constexpr Tag kImagePosition{0x0020, 0x0032, "Image Position (Patient)"};
inline constexpr Tag kImageOrientation{0x0020, 0x0037, "Image Orientation (Patient)"};
inline constexpr Tag kFrameOfReference{0x0020, 0x0052, "Frame of Reference UID"};
inline constexpr Tag kSamplesPerPixel{0x0028, 0x0002, "Samples per Pixel"};
inline constexpr Tag kPhotometric{0x0028, 0x0004, "Photometric Interpretation"};
inline constexpr Tag kPlanarConfiguration{0x0028, 0x0006, "Planar Configuration"};
inline constexpr Tag kFrames{0x0028, 0x0008, "Number of Frames"};
inline constexpr Tag kRows{0x0028, 0x0010, "Rows"};
inline constexpr Tag kColumns{0x0028, 0x0011, "Columns"};
inline constexpr Tag kPixelSpacing{0x0028, 0x0030, "Pixel Spacing"};
inline constexpr Tag kBitsAllocated{0x0028, 0x0100, "Bits Allocated"};
inline constexpr Tag kBitsStored{0x0028, 0x0101, "Bits Stored"};
inline constexpr Tag kHighBit{0x0028, 0x0102, "High Bit"};
inline constexpr Tag kPixelRepresentation{0x0028, 0x0103, "Pixel Representation"};
inline constexpr Tag kPadding{0x0028, 0x0120, "Pixel Padding Value"};
inline constexpr Tag kPaddingLimit{0x0028, 0x0121, "Pixel Padding Range Limit"};
inline constexpr Tag kIntensityRelationship{0x0028, 0x1040, "Pixel Intensity Relationship"};
inline constexpr Tag kIntensitySign{0x0028, 0x1041, "Pixel Intensity Relationship Sign"};
inline constexpr Tag kRescaleIntercept{0x0028, 0x1052, "Rescale Intercept"};
inline constexpr Tag kRescaleSlope{0x0028, 0x1053, "Rescale Slope"};
inline constexpr Tag kRtImagePlane{0x3002, 0x000C, "RT Image Plane"};
inline constexpr Tag kReceptorTranslation{0x3002, 0x000D, "X-Ray Image Receptor Translation"};
inline constexpr Tag kReceptorAngle{0x3002, 0x000E, "X-Ray Image Receptor Angle"};
inline constexpr Tag kRtImageOrientation{0x3002, 0x0010, "RT Image Orientation"};
inline constexpr Tag kImagePlaneSpacing{0x3002, 0x0011, "Image Plane Pixel Spacing"};
inline constexpr Tag kRtImagePosition{0x3002, 0x0012, "RT Image Position"};
inline constexpr Tag kMachineSad{0x3002, 0x0022, "Radiation Machine SAD"};
inline constexpr Tag kRtImageSid{0x3002, 0x0026, "RT Image SID"};
inline constexpr Tag kGantryAngle{0x300A, 0x011E, "Gantry Angle"};
inline constexpr Tag kSupportAngle{0x300A, 0x0122, "Patient Support Angle"};
inline constexpr Tag kIsocentre{0x300A, 0x012C, "Isocenter Position"};
inline constexpr Tag kTablePitch{0x300A, 0x0140, "Table Top Pitch Angle"};
inline constexpr Tag kTableRoll{0x300A, 0x0144, "Table Top Roll Angle"};
inline constexpr Tag kGantryPitch{0x300A, 0x014A, "Gantry Pitch Angle"};

}  // namespace rayfit::tag

#pragma once

#include "core/base/names.h"

namespace rayfit {

/// What an error or a warning is about. Programs rely on these, so a code keeps its spelling and its meaning for good.
/// A comment names the diagnostic's arguments, or narrows the meaning. docs/diagnostics.md lists the codes for users.
enum class Code {
  bad_input,  ///< any other; the cause says what
  missing_file,
  unreadable_file,
  unknown_key,
  later_version,  ///< of a stored format
  no_device,      ///< the device's name
  out_of_device_memory,
  no_camera,
  incomplete_camera,  ///< the missing values, as a case file states them
  unsupported_camera,
  camera_not_chosen,  ///< of a file that holds several
  camera_option_unused,
  camera_not_exact,
  camera_contradicts_unknown,
  cameras_refined_twice,
  slot_not_settled,
  no_pixel_spacing,
  pixel_spacing_assumed,
  no_voxel_spacing,
  series_not_chosen,
  grey_scale_assumed,
  mesh_as_volume,
  video_as_image,
  frame_not_chosen,  ///< of an image
  sequence_as_image,
  frames_not_paired,
  frame_numbers_differ,
  frame_rates_differ,
  no_frame_rate,
  better_frame_offset,  ///< the offset, and the view's name
  not_deformable,
  deformable_treatment,
  images_not_chosen,  ///< in a planning system's export, as are the next three
  plan_not_chosen,
  structures_not_chosen,
  no_ct,
  no_isocentre,
  no_patient_position,
  no_couch_angle,
  no_structure_set,
  set_up_not_chosen,
  large_calibration_residuals,
  not_a_result,
  inputs_changed,
  objects_with_free_cameras,
  object_not_chosen,  ///< for a file of one nameless object
  uneven_shards,
  output_is_input,
  output_taken,
  output_in_use,
  output_not_writable,
  output_set_aside,  ///< the new name
  output_diverted,   ///< a stopped run's; the new name
  pose_not_exported,
  other_patient,
  doubt_left_out,
  message_refused,  ///< of a stream
  wrong_checksum,
  images_not_paired,
  cannot_listen,
  no_authentication,
  markers_not_chosen,
  fraction_not_chosen,
  images_over_time,
  no_pdf_writer,

  wrong_lateral_axis,
  implausible_joint,
  penetration,
  no_surface,  ///< for contact
};

template <>
struct Names<Code> {
  static constexpr std::array values{"bad-input",
                                     "missing-file",
                                     "unreadable-file",
                                     "unknown-key",
                                     "later-version",
                                     "no-device",
                                     "out-of-device-memory",
                                     "no-camera",
                                     "incomplete-camera",
                                     "unsupported-camera",
                                     "camera-not-chosen",
                                     "camera-option-unused",
                                     "camera-not-exact",
                                     "camera-contradicts-unknown",
                                     "cameras-refined-twice",
                                     "slot-not-settled",
                                     "no-pixel-spacing",
                                     "pixel-spacing-assumed",
                                     "no-voxel-spacing",
                                     "series-not-chosen",
                                     "grey-scale-assumed",
                                     "mesh-as-volume",
                                     "video-as-image",
                                     "frame-not-chosen",
                                     "sequence-as-image",
                                     "frames-not-paired",
                                     "frame-numbers-differ",
                                     "frame-rates-differ",
                                     "no-frame-rate",
                                     "better-frame-offset",
                                     "not-deformable",
                                     "deformable-treatment",
                                     "images-not-chosen",
                                     "plan-not-chosen",
                                     "structures-not-chosen",
                                     "no-ct",
                                     "no-isocentre",
                                     "no-patient-position",
                                     "no-couch-angle",
                                     "no-structure-set",
                                     "set-up-not-chosen",
                                     "large-calibration-residuals",
                                     "not-a-result",
                                     "inputs-changed",
                                     "objects-with-free-cameras",
                                     "object-not-chosen",
                                     "uneven-shards",
                                     "output-is-input",
                                     "output-taken",
                                     "output-in-use",
                                     "output-not-writable",
                                     "output-set-aside",
                                     "output-diverted",
                                     "pose-not-exported",
                                     "other-patient",
                                     "doubt-left-out",
                                     "message-refused",
                                     "wrong-checksum",
                                     "images-not-paired",
                                     "cannot-listen",
                                     "no-authentication",
                                     "markers-not-chosen",
                                     "fraction-not-chosen",
                                     "images-over-time",
                                     "no-pdf-writer",
                                     "wrong-lateral-axis",
                                     "implausible-joint",
                                     "penetration",
                                     "no-surface"};
};

}  // namespace rayfit

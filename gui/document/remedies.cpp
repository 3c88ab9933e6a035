#include "gui/document/remedies.h"

#include "gui/document/reader.h"

namespace rayfit::gui {
namespace {

/// The title of the page in Edit case that holds a place such as "views[1].mask".
std::string page_of(const std::string& place, const Case& input) {
  const std::string entry = place.substr(0, place.find('.'));
  if (entry == "radiotherapy") return "Treatment";
  if (entry == "trial") return "Trial";
  for (std::size_t i = 0; i < input.views.size(); ++i) {
    if (entry == place_of("views", i)) return view_label(input, i);
  }
  for (std::size_t i = 0; i < input.objects.size(); ++i) {
    if (entry == place_of("objects", i)) return input.object_names()[i];
  }
  for (std::size_t i = 0; i < input.joints.size(); ++i) {
    if (entry == place_of("joints", i)) return input.joints[i].name;
  }
  return place;
}

/// A view with no name is 'view0' to the engine, and is known here by its file.
QString with_view_labels(const std::string& message, const Case& input) {
  QString text = QString::fromStdString(message);
  const std::vector<std::string> names = input.view_names();
  for (std::size_t i = 0; i < names.size(); ++i)
    text.replace(QString::fromStdString("'" + names[i] + "'"),
                 QString::fromStdString("'" + view_label(input, i) + "'"));
  return text;
}

}  // namespace

const Remedies& remedies() {
  static const Remedies in_controls{
      {
          {Code::other_patient, "if one person has two IDs, tick “Same patient” in the settings"},
          {Code::doubt_left_out, "tick “Doubtful poses too” to put them in"},
          {Code::no_device, "the device is chosen when the window starts"},
          {Code::out_of_device_memory, "start the window with the CPU as its device"},
          {Code::no_camera, "choose one under “Camera”, or “Unknown” to have it found"},
          {Code::incomplete_camera,
           "give the missing values or a calibration file under “Camera”, or choose “Unknown” to have it found"},
          {Code::wrong_lateral_axis, "choose its “Lateral axis”, or a “Preset”"},
          {Code::no_surface, "give it a label map, or give the joint a “Parent surface” or “Child surface”"},
          {Code::unsupported_camera, "choose a calibration file under “Camera”"},
          {Code::camera_not_chosen, "pick one with “Camera number”"},
          {Code::camera_option_unused, "clear “DLT origin” or “Camera number”"},
          {Code::camera_not_exact, "calibrate the camera"},
          {Code::camera_contradicts_unknown, "choose “Accuracy: Nominal” for one that is roughly right"},
          {Code::slot_not_settled, "give the source’s side and distance, and the spacing, in Edit case"},
          {Code::cameras_refined_twice, "untick “Refine cameras”, and choose “Accuracy: Nominal” in Edit case"},
          {Code::no_pixel_spacing, "give its “Pixel spacing”"},
          {Code::pixel_spacing_assumed, "give the “Pixel spacing” if you know the detector's own"},
          {Code::no_voxel_spacing, "give its “Voxel size”"},
          {Code::series_not_chosen, "choose one under “Series”"},
          {Code::grey_scale_assumed, "choose “Values: Density” to keep the values"},
          {Code::mesh_as_volume, "add it as an object of its own"},
          {Code::video_as_image, "choose “A sequence”"},
          {Code::frame_not_chosen, "choose “One frame” or “A sequence”"},
          {Code::sequence_as_image, "choose “One frame” or “A sequence”"},
          {Code::frames_not_paired, "give a “Frame offset”, or the last frame under Trial"},
          {Code::frame_numbers_differ, "if that is right, give a “Frame offset”"},
          {Code::frame_rates_differ, "if that is right, give a “Frame rate” under Trial"},
          {Code::no_frame_rate, "give a “Frame rate” under Trial"},
          {Code::wrong_checksum, "if the sender computes none, tick “Ignore checksums”"},
          {Code::cannot_listen, "give another “Port”"},
          {Code::better_frame_offset, "try a “Frame offset” of {0} for '{1}'"},
          {Code::not_deformable, "tick “Deformable” in Edit case"},
          {Code::fraction_not_chosen, "give one as the “Fraction”"},
          {Code::images_over_time,
           "follow them with Treatment > Motion during a fraction, or tick “Nothing moved between the images” under "
           "Treatment"},
          {Code::markers_not_chosen, "give those to follow under “Markers”"},
          {Code::no_pdf_writer, "install WeasyPrint, or write an HTML page and print that"},
          {Code::deformable_treatment, "choose the structure to match on under Treatment"},
          {Code::images_not_chosen, "add the day's images, and then the folder again"},
          {Code::plan_not_chosen, "choose one under Treatment, and add the folder again"},
          {Code::structures_not_chosen, "choose one under Treatment, and add the folder again"},
          {Code::no_ct, "add the planning CT first"},
          {Code::no_isocentre, "give a plan or an “Isocentre” under Treatment"},
          {Code::no_patient_position, "give the “Patient position” under Treatment"},
          {Code::no_couch_angle, "give the “Couch angle” under Treatment if it was not"},
          {Code::no_structure_set, "choose one under Treatment"},
          {Code::set_up_not_chosen, "state it under Treatment"},
          {Code::large_calibration_residuals, "if so, choose its “Distortion” file"},
          {Code::objects_with_free_cameras, "tick every object under “Fit”"},
          {Code::object_not_chosen, "select the object that it is of"},
          {Code::output_taken, "choose another name or folder"},
      },
      {
          {ReasonCode::views_disagree,
           "if the cameras are taken as exact but are not, try “Accuracy: Nominal” in Edit case"},
          {ReasonCode::camera_far_off, "if that may be, try “Camera: Unknown” in Edit case"},
          {ReasonCode::parts_move,
           "for a rigid CT, tick “Deformable” in Edit case, or drag a box round one part in the CT's slices"},
          {ReasonCode::marker_not_found, "check them under “Markers” in Edit case, where “None” matches the bone"},
          {ReasonCode::search_left_out, "Find runs it"},
          {ReasonCode::local_search, "set “Search” to auto under Settings"},
      }};
  return in_controls;
}

QString worded(Diagnostic diagnostic, const Case& input) {
  if (diagnostic.file == input.file || diagnostic.file == "the case") diagnostic.file.clear();
  diagnostic.place = page_of(diagnostic.place, input);
  return with_view_labels(remedies().worded(diagnostic), input);
}

QString worded(const Reason& reason, const Case& input) { return with_view_labels(remedies().worded(reason), input); }

}  // namespace rayfit::gui

#include "core/case/remedies.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <cctype>

namespace rayfit {
namespace {

std::string as_sentence(std::string clause) {
  clause[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(clause[0])));
  return clause + '.';
}

}  // namespace

Remedies Remedies::with(Remedies others) const {
  others.of_diagnostics.insert(of_diagnostics.begin(), of_diagnostics.end());
  others.of_reasons.insert(of_reasons.begin(), of_reasons.end());
  return others;
}

std::string Remedies::remedy(ReasonCode code) const {
  const auto found = of_reasons.find(code);
  return found == of_reasons.end() ? "" : as_sentence(found->second);
}

std::string Remedies::worded(const Diagnostic& diagnostic) const {
  std::string text = diagnostic.text();
  const auto found = of_diagnostics.find(diagnostic.code);
  if (found == of_diagnostics.end()) return text;
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const std::string& argument : diagnostic.arguments) arguments.push_back(argument);
  const std::string clause = fmt::vformat(found->second, arguments);
  return text.ends_with('.') || text.ends_with('?') ? text + ' ' + as_sentence(clause) : text + "; " + clause;
}

std::string Remedies::worded(const Reason& reason) const {
  return of_reasons.contains(reason.code) ? reason.text + ' ' + remedy(reason.code) : reason.text;
}

std::vector<std::string> Remedies::worded(const Warnings& warnings) const {
  std::vector<std::string> messages;
  for (const Diagnostic& warning : warnings) messages.push_back(worded(warning));
  return messages;
}

const Remedies& remedies_in_keys() {
  static const Remedies remedies{
      {
          {Code::out_of_device_memory, R"(try the device "cpu")"},
          {Code::no_camera,
           R"(give a "projection" or a "calibration", use a DICOM image with its geometry, or have it found with "camera": "unknown")"},
          {Code::incomplete_camera, R"(give the view {0}, or have the camera found with "camera": "unknown")"},
          {Code::wrong_lateral_axis, R"(give its "lateral_axis", or a "preset")"},
          {Code::no_surface,
           R"(give it a "label", or give the joint's "contact" a "parent_surface" or "child_surface")"},
          {Code::unsupported_camera, R"(give a "projection")"},
          {Code::camera_not_chosen, R"(pick one with "calibration": {{"file": ..., "index": N}}, from 0)"},
          {Code::camera_option_unused, R"(leave "origin" or "index" out)"},
          {Code::camera_not_exact, R"(register one image, and give its result's "projection")"},
          {Code::camera_contradicts_unknown, R"(give "camera": "nominal" for one that is roughly right)"},
          {Code::cameras_refined_twice, R"(leave "refine_cameras" out, and give the views "camera": "nominal")"},
          {Code::slot_not_settled, R"(give "towards_source", "spacing" and "source_to_axis_mm" under "slot")"},
          {Code::no_pixel_spacing, R"(give "pixel_spacing_mm")"},
          {Code::pixel_spacing_assumed, R"(give "pixel_spacing_mm" if you know the detector's own)"},
          {Code::no_voxel_spacing, R"(give it as "spacing_mm": [x, y, z])"},
          {Code::series_not_chosen, R"(choose one with "series")"},
          {Code::grey_scale_assumed, R"(give "units": "density" to keep the values)"},
          {Code::mesh_as_volume, R"(give it as "mesh")"},
          {Code::video_as_image, R"(give it as a view's "frames")"},
          {Code::frame_not_chosen, R"(pick one with "frame", from 0)"},
          {Code::sequence_as_image, R"(track it, or pick a "frame" in each view)"},
          {Code::frames_not_paired, R"(give a view's "frame_offset", or the trial's "last" frame)"},
          {Code::frame_numbers_differ, R"(if that is right, give each view's "frames" as a list)"},
          {Code::frame_rates_differ, R"(if that is right, give "trial": {{"frame_rate_hz": ...}})"},
          {Code::no_frame_rate, R"(give "trial": {{"frame_rate_hz": ...}})"},
          {Code::better_frame_offset, R"(try "frame_offset": {0} for '{1}')"},
          {Code::not_deformable, R"(give "motion": "bending")"},
          {Code::deformable_treatment, R"(name the structure to "match" on)"},
          {Code::images_not_chosen, R"(choose a fraction, or name the day's images as "views")"},
          {Code::fraction_not_chosen, "choose one as the fraction"},
          {Code::images_over_time,
           R"(follow their motion, or give "simultaneous" under "radiotherapy" if nothing moved)"},
          {Code::markers_not_chosen, R"(give those to follow as the object's "markers")"},
          {Code::no_pdf_writer, "install WeasyPrint, or write an HTML page and print that"},
          {Code::plan_not_chosen, R"(choose one as "plan" under "radiotherapy")"},
          {Code::structures_not_chosen, R"(choose one as "structures" under "radiotherapy")"},
          {Code::no_ct, R"(export the planning CT into it, or name it as "volume")"},
          {Code::no_isocentre, R"(give a "plan" or "isocentre_mm" under "radiotherapy")"},
          {Code::no_patient_position, R"(give "patient_position")"},
          {Code::no_couch_angle, R"(give "couch_degrees" if it was not)"},
          {Code::no_structure_set, R"(give "structures")"},
          {Code::set_up_not_chosen,
           R"(state it under "radiotherapy", as "isocentre_mm", "patient_position" or "couch_degrees")"},
          {Code::objects_with_free_cameras, "register all objects together"},
          {Code::object_not_chosen, "name the object that it is of"},
          {Code::other_patient, R"(if one person has two IDs, give the setting "same_patient")"},
          {Code::doubt_left_out, "with_doubtful puts them in"},
          {Code::output_taken, "choose another name or folder"},
      },
      {
          {ReasonCode::views_disagree, R"(if the cameras are taken as exact but are not, try "camera": "nominal")"},
          {ReasonCode::camera_far_off, R"(if that may be, try "camera": "unknown")"},
          {ReasonCode::parts_move, R"(for a rigid CT, try "motion": "bending", or match one part)"},
          {ReasonCode::marker_not_found,
           R"(check their positions and their size under "markers"; "markers": false matches the bone)"},
          {ReasonCode::search_left_out, R"(the setting "search": "global" runs it)"},
          {ReasonCode::local_search, R"(try the setting "search": "auto")"},
      }};
  return remedies;
}

}  // namespace rayfit

#include "app/remedies.h"

namespace rayfit::app {

const Remedies& remedies() {
  static const Remedies in_flags = remedies_in_keys().with(
      {{
           {Code::no_device, "leave --device out, or give --device cpu"},
           {Code::out_of_device_memory, "try --device cpu"},
           {Code::no_camera,
            R"(give a "projection" or a "calibration", use a DICOM image with its geometry, or have it found with --camera unknown)"},
           {Code::incomplete_camera,
            "in a case file, give the view {0}, or have the camera found with --camera unknown"},
           {Code::no_pixel_spacing, R"(give "pixel_spacing_mm" or --pixel-spacing-mm)"},
           {Code::series_not_chosen, R"(choose one with "series" or --series)"},
           {Code::mesh_as_volume, R"(give it as "mesh", or with --mesh)"},
           {Code::frame_not_chosen, R"(pick one with "frame" or --frame, from 0)"},
           {Code::sequence_as_image, R"(pick one with "frame" or --frame, or use `rayfit track`)"},
           {Code::no_frame_rate, R"(give --frame-rate-hz, or "trial": {{"frame_rate_hz": ...}})"},
           {Code::not_deformable, "give --motion bending"},
           {Code::images_not_chosen,
            "choose one with --fraction, name the day's images with --view, or give the folder to `rayfit batch`"},
           {Code::fraction_not_chosen, "choose one with --fraction"},
           {Code::images_over_time,
            "`rayfit motion` follows such images; if nothing moved, as with a phantom, give --simultaneous"},
           {Code::markers_not_chosen, "give those to follow with --markers FILE"},
           {Code::plan_not_chosen, "choose one with --plan"},
           {Code::structures_not_chosen, "choose one with --structures"},
           {Code::no_ct, "export the planning CT into it, or name it with --volume"},
           {Code::no_isocentre, R"(give --plan or --isocentre, or in a case file a "plan" or "isocentre_mm")"},
           {Code::no_patient_position, R"(give "patient_position" or --patient-position)"},
           {Code::no_structure_set, R"(give "structures" or --structures)"},
           {Code::set_up_not_chosen,
            R"(give --isocentre and --patient-position, or state the set-up under "radiotherapy" in a case file)"},
           {Code::large_calibration_residuals, "see --distortion"},
           {Code::not_a_result, "`rayfit register` writes one"},
           {Code::objects_with_free_cameras, "leave --object out"},
           {Code::object_not_chosen, "name the object that it is of with --object"},
           {Code::other_patient, "if one person has two IDs, give --same-patient"},
           {Code::doubt_left_out, "--with-doubtful puts them in"},
           {Code::wrong_checksum, "if the sender computes none, give --ignore-checksums"},
           {Code::cannot_listen, "choose another with --port or --listen"},
           {Code::uneven_shards, "give --shard K/N"},
       },
       {
           {ReasonCode::views_disagree, "if the cameras are taken as exact but are not, try --camera nominal"},
           {ReasonCode::camera_far_off, "if that may be, try --camera unknown"},
           {ReasonCode::parts_move, "for a rigid CT, try --motion bending, or match one part"},
           {ReasonCode::marker_not_found, "check --markers and --marker-mm; --markers none matches the bone"},
           {ReasonCode::search_left_out, "--search global runs it"},
           {ReasonCode::local_search, "try --search auto"},
       }});
  return in_flags;
}

}  // namespace rayfit::app

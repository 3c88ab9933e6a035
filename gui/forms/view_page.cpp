#include "gui/document/reader.h"
#include "gui/forms/pages.h"
#include "gui/forms/phantom_dialog.h"

namespace rayfit::gui {
namespace {

enum CameraSource { kHeader, kFile, kAngles, kUnknown, kSlot, kStated };

CameraSource source_of(const ViewEntry& view) {
  if (view.camera_kind == CameraKind::unknown) return kUnknown;
  if (std::holds_alternative<HeaderCamera>(view.camera)) return kHeader;
  if (std::holds_alternative<CalibrationFile>(view.camera)) return kFile;
  if (std::holds_alternative<SlotOverrides>(view.camera)) return kSlot;
  return std::holds_alternative<CArmOverrides>(view.camera) ? kAngles : kStated;
}

void set_source(ViewEntry& view, int source) {
  if (source == source_of(view)) return;
  view.camera = source == kFile     ? CameraEntry(CalibrationFile{})
                : source == kAngles ? CameraEntry(CArmOverrides{})
                : source == kSlot   ? CameraEntry(SlotOverrides{})
                                    : HeaderCamera{};
  view.camera_kind = source == kUnknown ? std::optional(CameraKind::unknown) : std::nullopt;
}

void add_image_fields(Form& form, ViewEntry& view) {
  const Source* all = view.frames ? std::get_if<Source>(&*view.frames) : nullptr;
  if (view.image || all != nullptr) {
    const auto set = [&view](const std::optional<Source>& file) {
      if (!file) throw InputError("choose a file");
      if (view.image) view.image = file;
      if (view.frames) view.frames = *file;
    };
    form.file("Image", view.image ? *view.image : *all, set, view.image ? Form::Picks::file : Form::Picks::either);
  }
  const bool is_sequence = view.frames && !view.frame;
  form.choice("Use", {"One frame", "A sequence"}, is_sequence ? 1 : 0, [&view](int as_sequence) {
    if (as_sequence == 0) view.frame = view.frames ? view.frame.value_or(0) : view.frame;
    if (as_sequence == 0) return;
    if (view.image) view.frames = *view.image;
    view.image.reset();
    view.frame.reset();
  });
  if (is_sequence) {
    form.whole(
        "Frame offset", view.frame_offset,
        [&view](const std::optional<int>& offset) { view.frame_offset = offset.value_or(0); }, "0");
  } else {
    form.whole(
        "Frame", view.frame,
        [&view](const std::optional<int>& frame) { view.frame = view.frames ? frame.value_or(0) : frame; },
        view.frames ? "0" : "the only one");
  }
  form.choice("Polarity", {"Automatic", "Bone is dark", "Bone is bright"},
              !view.polarity                            ? 0
              : view.polarity == Polarity::transmission ? 1
                                                        : 2,
              [&view](int chosen) {
                view.polarity = chosen == 1 ? Polarity::transmission : Polarity::attenuation;
                if (chosen == 0) view.polarity.reset();
              });
}

void add_file_fields(Form& form, ViewEntry& view, CalibrationFile& file, Jobs& jobs) {
  form.file(
      "Calibration", file.file, [&file](const std::optional<Source>& given) { file.file = given.value_or(Source()); },
      Form::Picks::file, "a matrix, MayaCam, DLT, JointTrack, …");
  form.whole(
      "Camera number", file.index, [&file](const std::optional<int>& index) { file.index = index; }, "the only one");
  form.choice("Length unit", file.unit);
  form.choice("DLT origin", file.origin, "not DLT");
  form.button("Calibrate with a bead cube…", [&form, &view, &file, &jobs] {
    PhantomDialog dialog(PhantomDialog::Phantom::cube, view.distortion, jobs, &form);
    if (dialog.exec() == QDialog::Accepted) file = {relative_source(dialog.written())};
  });
}

void add_slot_fields(Form& form, SlotOverrides& slot) {
  const QString otherwise = slot.scanner ? "the scanner's" : "the header's";
  form.choice("Scanner", slot.scanner, "A CT's scout, or another", {"EOS, frontal", "EOS, lateral"});
  form.numbers("Column direction", slot.column_direction, "", otherwise);
  form.numbers("Row direction", slot.row_direction, "", otherwise);
  form.numbers("First pixel", slot.first_pixel, "mm", otherwise);
  form.numbers("Point on the axis", slot.axis_point, "mm", "the image's middle");
  form.numbers("Towards the source", slot.towards_source, "", "fitted");
  form.number("Source to axis", slot.source_to_axis_mm, "mm", otherwise);
  form.choice("Across the fan", slot.spacing, slot.scanner ? "The scanner's" : "Fitted",
              {"Equal steps", "Equal angles"});
}

void add_camera_fields(Form& form, Draft& draft, ViewEntry& view, Jobs& jobs) {
  QStringList sources{"From the DICOM header", "From a file", "C-arm angles and distances", "Unknown",
                      "Slot scanner: EOS or a scout"};
  if (source_of(view) == kStated) sources << "As the case states it";
  form.choice("Camera", sources, source_of(view), [&view](int source) { set_source(view, source); });
  if (auto* file = std::get_if<CalibrationFile>(&view.camera)) add_file_fields(form, view, *file, jobs);
  if (auto* slot = std::get_if<SlotOverrides>(&view.camera)) add_slot_fields(form, *slot);
  if (auto* arm = std::get_if<CArmOverrides>(&view.camera)) {
    form.number("Primary angle", arm->primary_degrees, "°, LAO +", "the header's");
    form.number("Secondary angle", arm->secondary_degrees, "°, cranial +", "the header's");
    form.number("Source to detector", arm->source_to_detector_mm, "mm", "the header's");
    form.number("Source to isocentre", arm->source_to_isocentre_mm, "mm", "the header's");
  }
  if (source_of(view) != kUnknown) {
    form.choice("Accuracy", view.camera_kind, "Not stated", {"Exact", "Nominal: fit it"});
  } else if (std::ranges::count(draft.input.views, kUnknown, source_of) < std::ssize(draft.input.views)) {
    form.button("Unknown in every X-ray", [&draft] {
      for (ViewEntry& other : draft.input.views) set_source(other, kUnknown);
    });
  }
  form.numbers("Pixel spacing", view.pixel_spacing_mm, "mm", "not given", true);
}

void add_distortion_fields(Form& form, ViewEntry& view, Jobs& jobs) {
  form.choice("Distortion", {"None", "Fit it to the CT", "From a file"},
              view.fits_distortion ? 1
              : view.distortion    ? 2
                                   : 0,
              [&view](int chosen) {
                view.fits_distortion = chosen == 1;
                view.distortion = chosen == 2 ? std::optional(view.distortion.value_or(Source())) : std::nullopt;
              });
  if (!view.distortion) return;
  form.file(
      "Distortion file", view.distortion,
      [&view](const std::optional<Source>& file) { view.distortion = file.value_or(Source()); }, Form::Picks::file,
      "rayfit's, or XMALab's table");
  form.button("Calibrate with a plate…", [&form, &view, &jobs] {
    PhantomDialog dialog(PhantomDialog::Phantom::plate, std::nullopt, jobs, &form);
    if (dialog.exec() == QDialog::Accepted) view.distortion = relative_source(dialog.written());
  });
}

}  // namespace

void fill_view_page(Form& form, Draft& draft, std::size_t index, Jobs& jobs) {
  ViewEntry& view = draft.input.views[index];
  form.text("Name", view.name, text_of(view_label(draft.input, index)));
  add_image_fields(form, view);
  form.heading("Geometry");
  add_camera_fields(form, draft, view, jobs);
  add_distortion_fields(form, view, jobs);
}

}  // namespace rayfit::gui
